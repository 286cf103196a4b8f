import os

import torch

# No test downloads a data set, and the tests run side by side on one thread each.
os.environ["CAUSAL_ABSTRACTIONS_OFFLINE"] = "1"
torch.set_num_threads(1)
