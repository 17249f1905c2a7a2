import pytest

from analysis.learning.runs import Run

torch = pytest.importorskip("torch")

from analysis.learning import hardware  # noqa: E402


@pytest.mark.skipif(torch.accelerator.is_available(), reason="it needs a computer without a GPU")
@pytest.mark.parametrize(
    ("offered", "said"), [("meta", "failed a trial"), (None, "no support for the NVIDIA card")]
)
def test_a_gpu_that_cannot_compute_gives_way_to_the_cpu(tmp_path, monkeypatch, offered, said):
    device = offered and torch.device(offered)  # "meta" takes tensors, and computes nothing
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: device)
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(hardware.shutil, "which", str)
    monkeypatch.setattr(hardware, "_try_devices", hardware._try_devices.__wrapped__)
    assert hardware.best_device().type == "cpu"
    hardware.note_device(tmp_path)
    assert Run(tmp_path).device().startswith("Device: CPU.")
    assert said in Run(tmp_path).device()
    assert "install a PyTorch build" in Run(tmp_path).device()
