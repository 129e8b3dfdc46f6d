"""What DGN and cMGI-Net both promise, and the parts they share."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch

from cbtlib import methods, metrics, simulate
from cbtlib._fused import edge_distances
from cbtlib.methods import deep, dgn_model

NETWORKS = simulate(n_subjects=(19, 0), n_regions=9).networks
both = pytest.mark.parametrize("method", [methods.DGN, methods.CMGINet])


def template(method, X=NETWORKS, **parameters):
    return method(**{"max_epochs": 20, **parameters}).fit(X).template_


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-11), ("float32", 1e-4)])
def test_the_distance_kernels_equal_torch(dtype, tolerance):
    generator = np.random.default_rng(0)
    z, edges, weights = (
        torch.tensor(generator.random(shape).astype(dtype)) for shape in [(3, 9, 5), (6, 4, 36), 4]
    )
    z[0, 1] = z[0, 2]  # The slope of an absolute value at zero is zero, as is that of a distance.
    z[1], edges[3] = 0, 0
    z.requires_grad_()
    samples, results = np.array([[0, 5], [3, 1], [2, 2]]), []
    for templates_of, distance in [
        (edge_distances.subject_templates, edge_distances.summed_distance),
        (dgn_model.subject_templates, deep.summed_distance),
    ]:
        loss = 3 * distance(templates_of(z), edges, samples, weights)
        results.append((templates_of(z), loss, *torch.autograd.grad(loss, z)))
    torch.testing.assert_close(*results, rtol=tolerance, atol=tolerance)


@both
@pytest.mark.parametrize("batch_bytes", [1, 3 * 10**5, 10**7, 10**10])
def test_the_gpus_code_on_the_cpu_agrees_at_any_batch_size(method, batch_bytes, monkeypatch):
    fused = template(method, max_epochs=6)
    monkeypatch.setattr(deep, "is_fused", lambda device: False)
    monkeypatch.setattr(deep, "BATCH_BYTES", batch_bytes)
    np.testing.assert_allclose(template(method, max_epochs=6), fused, rtol=1e-8)


def test_dgns_kernels_agree_at_any_batch_size(monkeypatch):
    whole = template(methods.DGN)
    monkeypatch.setattr(deep, "BATCH_BYTES", 1)
    np.testing.assert_allclose(template(methods.DGN), whole, rtol=1e-8)


@both
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu(method):
    np.testing.assert_allclose(template(method, device="cuda"), template(method), rtol=1e-6)


@both
@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"device": "cuda:99"}, "finds . CUDA devices. Use device='cpu'"),
        ({"device": "gpu"}, "device must be 'cpu', 'cuda'"),
        ({"dtype": "float16"}, "dtype must be"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"learning_rate": np.nan}, "learning_rate"),
        ({"learning_rate": "0.1"}, "learning_rate"),
    ],
)
def test_bad_parameters_are_named(method, parameters, message):
    with pytest.raises(ValueError, match=message):
        template(method, **parameters)


@both
def test_cuda_without_a_gpu_names_the_way_out(method, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(ValueError, match=r"'cuda' was asked for.*Use device='cpu'"):
        template(method, device="cuda")


@both
@pytest.mark.parametrize("unit", [1e-30, 7.0, 1e30])
def test_the_template_is_in_the_datas_units(method, unit):
    np.testing.assert_allclose(template(method, NETWORKS * unit) / unit, template(method), 1e-8)


@both
def test_last_digits_do_not_grow_in_training(method):
    X = simulate(n_subjects=(16, 0), n_regions=16).networks
    noise = 1e-13 * np.random.default_rng(0).normal(size=X.shape)
    nudged = X * (1 + noise + noise.swapaxes(1, 2))
    a, b = (method().fit(networks).template_ for networks in (X, nudged))
    np.testing.assert_allclose(a, b, rtol=0, atol=1e-11)


@both
def test_the_order_of_regions_does_not_matter(method):
    order = np.random.default_rng(0).permutation(9)
    shuffled = template(method, NETWORKS[:, order][:, :, order])
    np.testing.assert_allclose(shuffled, template(method)[order][:, order], rtol=1e-8)


@both
def test_float32_trains_as_well(method):
    double, single = (method(dtype=dtype).fit(NETWORKS) for dtype in ("float64", "float32"))
    assert single.template_.dtype == np.float64
    assert single.score(NETWORKS) == pytest.approx(double.score(NETWORKS), rel=0.02)


@both
def test_fit_neither_changes_nor_needs_torchs_global_state(method):
    def state():
        return torch.get_rng_state().tolist(), torch.get_num_threads(), torch.get_default_dtype()

    expected = template(method)
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(5)
        before = state()
        assert np.array_equal(template(method), expected)
        assert state() == before and not torch.is_grad_enabled()
    assert not np.array_equal(template(method, random_state=1), expected)


def test_fitted_estimators_load_without_importing_torch():
    fitted = [method(max_epochs=2).fit(NETWORKS) for method in (methods.DGN, methods.CMGINet)]
    code = "import pickle, sys; pickle.load(sys.stdin.buffer); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], input=pickle.dumps(fitted), check=True)


def test_kernels_for_a_processor_without_wide_registers_give_the_same_templates(tmp_path):
    code = """
import sys, numpy as np
from cbtlib import methods, simulate
from cbtlib._fused.lanes import WIDTH
X = simulate(n_subjects=(19, 0), n_regions=43).networks
fits = [m(max_epochs=6).fit(X) for m in (methods.DGN, methods.CMGINet)]
np.savez(sys.argv[1], width=WIDTH, templates=[fit.template_ for fit in fits])
"""
    for name, settings in {"here": {}, "generic": {"NUMBA_CPU_NAME": "generic"}}.items():
        line = [sys.executable, "-c", code, tmp_path / name]
        subprocess.run(line, env=os.environ | settings, check=True)
    here, generic = np.load(tmp_path / "here.npz"), np.load(tmp_path / "generic.npz")
    assert generic["width"] == 4
    np.testing.assert_allclose(generic["templates"], here["templates"], rtol=1e-9)


def test_without_the_compiler_plain_code_gives_the_same_results():
    code = """
import pickle, sys
from cbtlib import methods, metrics
X = pickle.load(sys.stdin.buffer)
found = [m(max_epochs=20).fit(X).template_ for m in (methods.DGN, methods.CMGINet)]
found += [m(X[0, ..., 0]) for m in (metrics.betweenness, metrics.local_efficiency)]
assert "torch_geometric" not in sys.modules
pickle.dump(found, sys.stdout.buffer)
"""
    output = subprocess.check_output(
        [sys.executable, "-c", code],
        input=pickle.dumps(NETWORKS),
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
    )
    expected = [template(methods.DGN), template(methods.CMGINet)]
    expected += [m(NETWORKS[0, ..., 0]) for m in (metrics.betweenness, metrics.local_efficiency)]
    for plain, compiled in zip(pickle.loads(output), expected, strict=True):
        np.testing.assert_allclose(plain, compiled, rtol=1e-8)


@pytest.mark.parametrize("method", [methods.DGN, methods.CMGINet, methods.MGNNet])
def test_the_gpus_code_keeps_every_tensor_on_its_device(method, monkeypatch):
    # torch's "meta" device has shapes but no values, and like CUDA it does not mix with the CPU.
    # What is read back from it here is random.
    generator, devices = np.random.default_rng(0), set()

    def read_back(tensor):
        devices.add(tensor.device.type)
        return generator.random(tensor.shape)

    falling = iter(range(10**6, 0, -1))
    monkeypatch.setattr(deep, "require_settings", lambda *settings: None)
    monkeypatch.setattr(deep, "BATCH_BYTES", 10**4)
    monkeypatch.setattr(deep, "adam", torch.optim.Adam)  # The fused one needs a real device.
    monkeypatch.setattr(deep, "to_array", read_back)
    monkeypatch.setattr(torch.Tensor, "item", lambda tensor: next(falling))
    assert template(method, NETWORKS[:6], max_epochs=1, device="meta").shape == (9, 9)
    assert devices == {"meta"}
