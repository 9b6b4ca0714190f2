"""Times GPT-2's decoding in float32 on one thread: python decode.py MODEL_FOLDER

Each line of the input has a prompt and a count, in JSON. The reply is the seconds that they took.
"""

import json
import sys
from time import perf_counter

import torch
from reference import greedy_tokens
from transformers import GPT2LMHeadModel

torch.set_num_threads(1)
model = GPT2LMHeadModel.from_pretrained(sys.argv[1]).eval()
for request in map(json.loads, sys.stdin):
    start = perf_counter()
    greedy_tokens(model, request["prompt"], request["count"])
    print(perf_counter() - start, flush=True)
