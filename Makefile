PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
FOLDERS := files maps tracks detectors effort envs agents scoring play workflows cli

.PHONY: install demo test lint

install: .venv/installed .venv/kernels

.venv/installed: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

# Numba's cache misses a change to a kernel that is called from another file.
.venv/kernels: $(shell grep -rl --include='*.py' numba $(FOLDERS)) | .venv/installed
	find $(FOLDERS) -name '*.nb[ic]' -delete
	touch $@

demo: install
	$(BIN)/darkwake demo --overwrite

test: install
	$(BIN)/pytest -q -n 2

# mypy and import-linter can't follow the package-dir mapping, so they see a temporary tree of links.
lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	tree=$$(mktemp -d) && trap 'rm -rf $$tree' EXIT && mkdir $$tree/darkwake && touch $$tree/darkwake/__init__.py && \
	cp -rs $(addprefix $(CURDIR)/,$(FOLDERS)) $$tree/darkwake && cd $$tree && \
	$(BIN)/mypy --config-file $(CURDIR)/pyproject.toml --cache-dir $(CURDIR)/.mypy_cache -p darkwake && \
	PYTHONPATH=$$tree $(BIN)/lint-imports --no-cache --no-logo $(CURDIR)/pyproject.toml
