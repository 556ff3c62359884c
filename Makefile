# Each target sets up what it needs in $(VENV). Another Python: make test PYTHON=python3.14 VENV=.venv-3.14
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check
NATIVE_SOURCES := $(wildcard sot/_cfast/*/*.pyx sot/_cfast/*/*.px[di] sot/_cfast/*.pxd sot/_cfast/c/*.* sot/_cfast/c/*/*)
TRACER_TESTS := $(addprefix tests/,test_loading.py transparency ast_transformer jit/test_translate.py \
	jit/test_static_function.py compiler/passes/test_time_steps.py \
	debug/test_module_loops.py debug/test_recording.py \
	$(addprefix _cfast/,frames machine kernels/test_threads.py) \
	$(addprefix opcode_executor/,blocks bytecode cache control interpreter protocols regions) \
	$(addprefix opcode_executor/library/,python tensors numpy/test_probes.py))

# Many tests start a process, which would otherwise compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test test-install test-heavy test-distributed test-onnx test-paddle test-aarch64 fuzz stress sanitize demo lint clean
.PHONY: bench bench-arrays bench-models bench-scripts bench-tracing bench-real peers
.NOTPARALLEL:

# Left to `test-heavy`, so that `test` stays under five minutes.
SLOW_TESTS := tests/ecosystem tests/examples tests/like_paddle/test_tables.py tests/jit/saved/test_resnet.py

test: $(VENV)/built $(VENV)/has-test $(VENV)/has-ecosystem
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal $(addprefix --ignore ,$(SLOW_TESTS)) $(ARGS)

# Installs by ROUTE (wheel, sdist or git), and runs the tests that depend on the version of Python.
test-install:
	$(PYTHON) tools/check_install.py $(or $(ROUTE),wheel) $(TRACER_TESTS) $(ARGS)

# The slow tests; ResNet-50 at full size, through oneDNN too, and with downloaded weights; the largest classifiers.
test-heavy: $(VENV)/built $(VENV)/has-test $(VENV)/has-ecosystem $(VENV)/has-heavy
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal $(SLOW_TESTS)
	SOT_HEAVY_TESTS=1 $(BIN)/python -m pytest tests/vision/test_models.py tests/jit/saved/test_resnet.py tests/examples/test_classify_photograph.py

# Exported models in ONNX Runtime.
test-onnx: $(VENV)/built $(VENV)/has-test $(VENV)/has-onnx
	SOT_ONNX_TESTS=1 $(BIN)/python -m pytest --numprocesses auto --dist worksteal tests/onnx $(ARGS)

# Signatures, values, gradients, exported models and checkpoints against the real Paddle, which is
# installed apart from sot.
PADDLE_PYTHON ?= .venv-paddle/bin/python
PADDLE := paddlepaddle==3.3.1

test-paddle: $(VENV)/built $(VENV)/has-test $(PADDLE_PYTHON)
	$(PADDLE_PYTHON) -m tests.like_paddle.imports
	$(PADDLE_PYTHON) -m tests.like_paddle.record --into build/paddle
	SOT_PADDLE_RECORDINGS=build/paddle $(BIN)/python -m pytest --numprocesses auto tests/like_paddle $(ARGS)
	$(PADDLE_PYTHON) -m tests.importing.with_paddle.export --into build/paddle/models
	SOT_PADDLE_MODELS=build/paddle/models SOT_PADDLE_PYTHON=$(PADDLE_PYTHON) $(BIN)/python -m pytest tests/importing $(ARGS)
	SOT_PADDLE_RECORDINGS=build/paddle $(BIN)/python -m tests.like_paddle.test_names

.venv-paddle/bin/python:
	$(PYTHON) -m venv .venv-paddle
	$@ -m pip install --quiet --disable-pip-version-check --only-binary paddlepaddle \
		$(PADDLE) opencv-python-headless scipy setuptools || { rm -rf .venv-paddle; false; }

# Jobs of two real ranks, which talk through shared memory.
test-distributed: $(VENV)/built $(VENV)/has-test $(VENV)/has-mpi
	SOT_MPI_TESTS=1 $(BIN)/python -m pytest tests/distributed tests/examples/test_train_on_ranks.py $(ARGS)

# Compiles the C sources for 64-bit Arm. Needs Debian's gcc-aarch64-linux-gnu.
test-aarch64: $(VENV)/built
	printf '%s\n' sot/_cfast/c/*/*.c | xargs -P 2 -n 1 aarch64-linux-gnu-gcc -O1 -c -o /dev/null \
		-Werror=implicit-function-declaration -Isot/_cfast $(shell $(BIN)/python -c \
		"import numpy, sysconfig; print(f'-I{numpy.get_include()}', '-I' + sysconfig.get_path('include'))")

fuzz: $(VENV)/built $(VENV)/has-test
	$(BIN)/python tools/fuzz.py $(ARGS)

# Needs 6 GiB of memory.
stress: $(VENV)/built $(VENV)/has-test
	SOT_HEAVY_TESTS=1 $(BIN)/python -m pytest tests/stress $(ARGS)

sanitize: $(VENV)/built $(VENV)/has-test $(VENV)/has-sanitize
	$(BIN)/python tools/sanitize.py $(ARGS)

demo: $(VENV)/built $(VENV)/has-demo
	$(BIN)/python examples/demo.py

# These use the peers that `make peers` installed, or else those in $(VENV).
PEER_PYTHON ?= $(firstword $(wildcard .venv-peers/bin/python) $(BIN)/python)

bench: bench-real bench-arrays bench-models bench-scripts bench-tracing

bench-arrays: $(VENV)/built $(VENV)/has-demo
	$(BIN)/python -m benchmarks --peer-python $(PEER_PYTHON) $(ARGS)

bench-models: $(VENV)/built
	$(BIN)/python -m benchmarks.models --peer-python $(PEER_PYTHON) $(ARGS)

bench-tracing: $(VENV)/built
	$(BIN)/python -m benchmarks.tracing $(ARGS)

bench-scripts: $(VENV)/built
	$(BIN)/python -m benchmarks.whole_programs $(ARGS)

# Other people's packages are installed apart. They use the extensions that were built for $(VENV).
bench-real: $(VENV)/built .venv-real/has-packages
	.venv-real/bin/python -m benchmarks.real $(ARGS)

.venv-real/has-packages: benchmarks/real/requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m venv --upgrade-deps .venv-real
	.venv-real/bin/python -m pip install --quiet --only-deps .
	.venv-real/bin/python -m pip install --quiet --requirement $<
	touch $@

peers:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install numpy scipy numba pythran scipy-openblas64 numexpr jax torch==2.13.0 \
		paddlepaddle onnxruntime onnx onnxscript openvino setuptools

lint: $(VENV)/built $(VENV)/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PATH="$(abspath $(BIN)):$$PATH" cython-lint sot/_cfast/*/*.pyx sot/_cfast/*/*.px[di] sot/_cfast/*.pxd
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

clean:
	rm -rf build *.egg-info .venv .venv-* sot/_cfast/*/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(PIP) --upgrade pip

$(VENV)/built: pyproject.toml setup.py $(NATIVE_SOURCES) | $(BIN)/python
	$(PIP) --editable .
	touch $@

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(PIP) --only-binary scipy,scikit-image,scikit-learn --group $*
	touch $@
