import subprocess
import sys

COUNT_KERNELS = """
import gc
from napari_gops.compiled import _Kernel
from napari_gops.plugin.motion.warm_up import rehearse
from napari_gops.progress import Progress

def ready():
    kernels = [item for item in gc.get_objects() if type(item) is _Kernel]
    return {kernel.__name__: len(kernel._dispatcher.signatures) for kernel in kernels}

rehearse(Progress())
before = ready()
import napari_gops as gops
for name in "arena", "town_square", "orbit":
    gops.segment_video(gops.open_video(f"sample_videos/{name}.mp4")[:40]).masks[5]
gops.segment_video(gops.open_video("sample_videos/orbit.mp4")[:6]).follow(2, box=(100, 100, 200, 200))
assert any(before.values()) and ready() == before, (before, ready())
"""


def test_after_the_rehearsal_nothing_is_left_to_compile(pytestconfig):
    """In a process of its own, where no other test has called a kernel."""
    subprocess.run([sys.executable, "-c", COUNT_KERNELS], check=True, cwd=pytestconfig.rootpath)
