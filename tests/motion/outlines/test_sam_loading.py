"""SAM says why it cannot load, and its download can be cancelled."""

import hashlib
import json
import shutil
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import napari_gops as gops
from napari_gops.motion.outlines import sam, sam_files

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not sam.is_installed(), reason="needs the sam extra")]

PATIENCE = 120  # seconds, after which a test fails rather than hangs
CONFIG = json.dumps({"model_type": "sam2_video"}).encode()


def weights(size):
    header = json.dumps({"a": {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}}).encode()
    return len(header).to_bytes(8, "little") + header + bytes(size)


def fault_of(model):
    with pytest.raises(sam.Unavailable) as caught:
        sam.load(str(model), gops.Progress())
    return str(caught.value)


@pytest.mark.parametrize(
    ("config", "data", "cause"),
    [
        (None, None, "lacks config.json and model.safetensors"),
        (CONFIG, None, "lacks model.safetensors"),
        (None, weights(9), "lacks config.json"),
        (CONFIG[:-3], weights(9), "config.json is cut short"),
        (CONFIG, weights(9)[:-1], "model.safetensors is cut short"),
        (CONFIG, b"", "model.safetensors is cut short"),
        (CONFIG, b"version https://git-lfs", "model.safetensors is cut short or damaged"),
        (b'{"model_type": "bert"}', weights(9), "not a SAM 2 model.*bert"),
        (CONFIG, weights(9), "not a SAM 2 model.*tensors"),
    ],
    ids=range(9),
)
def test_a_folders_fault_is_named(tmp_path, config, data, cause):
    for name, contents in zip(sam_files.FILES, (config, data), strict=True):
        if contents is not None:
            (tmp_path / name).write_bytes(contents)
    with pytest.raises(sam.Unavailable, match=cause):
        sam.load(str(tmp_path), gops.Progress())


def test_a_path_that_does_not_exist_is_not_looked_for_on_the_hub(tmp_path):
    assert not sam.needs_download(str(tmp_path / "gone"))
    assert "neither a folder nor" in fault_of(tmp_path / "gone")


@pytest.mark.parametrize(
    ("package", "version"), [("transformers", "5.0.0"), ("torch", "2.2.1+cpu"), ("huggingface-hub", "0.26.2")]
)
def test_an_old_package_is_named(tmp_path, monkeypatch, package, version):
    record = tmp_path / f"{package.replace('-', '_')}-{version}.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert not sam.needs_download("lab/model")
    assert f"{package} {version} is too old" in fault_of(tmp_path)


@pytest.mark.parametrize("module", ["transformers", "torch", "huggingface_hub"])
def test_a_broken_package_is_named_with_its_error(tmp_path, monkeypatch, module):
    (tmp_path / f"{module}.py").write_text("raise OSError('libx.so: undefined symbol')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, module, raising=False)
    said = fault_of(tmp_path)
    assert said.startswith(module.replace("_", "-")) and "undefined symbol" in said


def test_a_lack_of_memory_is_named(tmp_path, monkeypatch):
    import torch

    (tmp_path / "config.json").write_bytes(CONFIG)
    (tmp_path / "model.safetensors").write_bytes(weights(9))
    for allocate in (lambda _: torch.empty(2**58), lambda _: np.empty(2**58)):
        monkeypatch.setattr(sam, "networks_of", allocate)
        assert "not enough memory" in fault_of(tmp_path)


@pytest.mark.parametrize("kind", ["float16", "bfloat16"])
def test_a_checkpoint_in_half_precision_outlines_and_remembers(tmp_path, monkeypatch, kind):
    import torch
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file, save_file

    config, full = (hf_hub_download(gops.MotionSettings().sam_model, name) for name in sam_files.FILES)
    halved = {name: tensor.to(getattr(torch, kind)) for name, tensor in load_file(full).items()}
    save_file(halved, tmp_path / "model.safetensors", {"format": "pt"})
    shutil.copy(config, tmp_path / "config.json")
    (tmp_path / "config.json").write_text((tmp_path / "config.json").read_text().replace("float32", kind))
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict, raising=False)  # autocast would hide a mismatch
    disc = np.hypot(*(np.indices((120, 160)) - [[[60]], [[80]]])) < 25
    picture = np.where(disc[..., None], (200, 40, 40), (90, 140, 90)).astype(np.uint8)
    outliner = sam.load(str(tmp_path), gops.Progress())
    for mask in (
        outliner.in_box(picture, (50, 30, 110, 90), np.roll(disc, 5, 1)),
        outliner.remembering(picture, disc)(picture, disc),
    ):
        assert (mask & disc).sum() / (mask | disc).sum() > 0.9


class Hub(ThreadingHTTPServer):
    """A hub with one model, on this machine. It can stall half-way through the weights."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Answer)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {"config.json": CONFIG, "model.safetensors": weights(3_000_000)}
        self.stall = None
        self.stalled = threading.Event()
        self.hung_up = threading.Event()


class Answer(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub, name = self.server, self.path.rpartition("/")[2]
        if not self.path.startswith("/lab/model/resolve/"):
            return self.send_error(404)
        digest = hashlib.sha256(hub.files[name]).hexdigest()
        headers = {"ETag": f'"{digest}"', "X-Repo-Commit": "a" * 40, "Content-Length": len(hub.files[name])}
        if hub.stall == "xet" and name != "config.json":
            headers |= {"X-Xet-Hash": digest, "X-Xet-Refresh-Route": f"{hub.url}/token"}
        self.begin(headers)

    def do_GET(self):
        hub, name = self.server, self.path.rpartition("/")[2]
        if name == "token":
            access = {"casUrl": f"{hub.url}/cas", "accessToken": "none", "exp": 2**32}
            body = json.dumps(access).encode()
            names = "X-Xet-Cas-Url", "X-Xet-Access-Token", "X-Xet-Token-Expiration"
            self.begin(dict(zip(names, access.values(), strict=True)) | {"Content-Length": len(body)})
            self.wfile.write(body)
        elif self.path.startswith("/cas"):
            self.stall()
        elif name not in hub.files:
            self.send_error(404)
        else:
            self.do_HEAD()
            if hub.stall is None or name == "config.json":
                self.wfile.write(hub.files[name])
            elif hub.stall == "http":
                self.wfile.write(hub.files[name][:1_500_000])
                self.stall()

    def begin(self, headers):
        self.send_response(200)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def stall(self):
        self.server.stalled.set()
        self.connection.settimeout(PATIENCE)
        with suppress(ConnectionError):
            self.rfile.read(1)
        self.server.hung_up.set()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    from huggingface_hub import constants

    with Hub() as hub:
        threading.Thread(target=hub.serve_forever).start()
        for name, value in {
            "ENDPOINT": hub.url,
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_OFFLINE": False,
        }.items():
            monkeypatch.setattr(constants, name, value)
        for name, value in {
            "HF_ENDPOINT": hub.url,
            "HF_HOME": tmp_path / "home",
            "no_proxy": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, str(value))
        for name in ("HF_HUB_DISABLE_XET", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setattr(sam, "_loaded", lambda _, folder: (folder / "model.safetensors").read_bytes())
        yield hub
        hub.shutdown()


@pytest.mark.parametrize("transfer", ["xet", "http"])
def test_cancel_stops_a_stalled_download_and_the_next_one_works(hub, tmp_path, transfer):
    hub.stall = transfer
    progress = gops.Progress(lambda *_: hub.stalled.is_set() and progress.cancel())
    with pytest.raises(gops.Cancelled):
        sam.load("lab/model", progress)
    assert hub.hung_up.wait(PATIENCE / 2)
    assert sam.needs_download("lab/model") and not list(tmp_path.rglob("*.incomplete"))
    hub.stall = None
    reports = []
    assert (
        sam.load("lab/model", gops.Progress(lambda *r: reports.append(r))) == hub.files["model.safetensors"]
    )
    assert ("Downloading the model of outlines", 3, 3) in reports


def test_a_damaged_copy_in_the_cache_is_fetched_again(hub):
    sam.load("lab/model", gops.Progress())
    for name, damage in [
        ("model.safetensors", lambda data: data[:-5]),
        ("model.safetensors", lambda data: data[:-5] + b"wrong"),
        ("config.json", lambda data: b""),
    ]:
        assert not sam.needs_download("lab/model")
        file = sam_files.cached_file("lab/model", name)
        file.write_bytes(damage(file.read_bytes()))
        assert sam.needs_download("lab/model")
        sam.load("lab/model", gops.Progress())
        assert file.read_bytes() == hub.files[name]


def test_a_model_that_the_hub_lacks_is_named(hub):
    assert "lab/other is no folder, and could not be downloaded" in fault_of("lab/other")
