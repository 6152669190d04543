"""A program that exits with 0 if FAISS and ONNX Runtime both work on the GPU, and otherwise prints why not."""

import sys

import numpy as np

from resight.domain.errors import SetupError


def try_gpu() -> None:
    import faiss

    from resight.embedding.cuda import check_cuda

    if faiss.get_num_gpus() < 1:
        raise SetupError(
            "the NVIDIA driver offers no usable device; check nvidia-smi and CUDA_VISIBLE_DEVICES"
        )
    check_cuda()
    resources = faiss.StandardGpuResources()
    resources.setTempMemory(64 << 20)
    flat = faiss.GpuIndexFlatIP(resources, 8)
    flat.add(vectors := np.eye(8, dtype=np.float32))
    flat.search(vectors, 1)


if __name__ == "__main__":
    try:
        try_gpu()
    except (SetupError, ImportError, RuntimeError) as error:
        sys.exit(str(error))
