__version__: str
from .invariances.base import Custom as Custom
from .invariances.composition import compose as compose
from .invariances.images import Blur as Blur
from .invariances.images import Crop as Crop
from .invariances.images import Flip as Flip
from .invariances.images import Jitter as Jitter
from .invariances.images import Rotate as Rotate
from .invariances.images import Translate as Translate
from .invariances.order import Permute as Permute
from .invariances.order import Shift as Shift
from .invariances.order import Window as Window
from .graph.diagram import Diagram as Diagram
from .graph.query import Query as Query
from .finite.scm import FiniteSCM as FiniteSCM
from . import datasets as datasets
