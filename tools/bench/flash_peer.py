"""Prints the PTX of FlashAttention's forward kernel, in its own configuration, with no GPU.

usage: flash_peer.py TARGET SM_COUNT HEAD_SIZE true|false      The last says whether it is causal.
"""

import os
import re
import sys
import tempfile
import warnings
from pathlib import Path


def compile_ahead(target: str, sm_count: int, size: int, is_causal: bool, folder: str) -> str:
    os.environ.update(FLASH_ATTENTION_ARCH=target, FLASH_ATTENTION_NUM_SMS=str(sm_count))
    os.environ.update(CUTE_DSL_ARCH=target, CUTE_DSL_KEEP_PTX="1", CUTE_DSL_DUMP_DIR=folder)
    import torch  # These read the settings above as they load.
    from flash_attn.cute import flash_attn_func
    from torch._subclasses.fake_tensor import FakeTensorMode

    with FakeTensorMode():
        shape = (1, 16384, 2048 // size, size)
        q, k, v = (torch.empty(shape, dtype=torch.float16, device="cuda") for _ in range(3))
        flash_attn_func(q, k, v, causal=is_causal)
    (path,) = Path(folder).glob("*.ptx")
    # It declares the newest version, but is to go through the same ptxas as the others.
    return re.sub(r"\.version \S+", ".version 9.0", path.read_text().rstrip("\0"))


if __name__ == "__main__":
    warnings.showwarning = lambda *_, **__: None  # Its libraries turn their own warnings back on.
    target, sm_count, size, causal = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        print(compile_ahead(target, int(sm_count), int(size), causal == "true", scratch))
