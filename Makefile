PYTHON ?= python3
BIN := .venv/bin
FIGURES := consistency overfitting population spaces stopping boosters window dimension \
	spheres breiman margins probabilities mease-wyner classifiers interpolation majority routing \
	tuned imbalance bias-variance
SOURCES := $(shell find simcli -type f -not -path '*/__pycache__/*')

.PHONY: run test verify lint bench figures $(FIGURES:%=fig-%)

run: .venv/.runtime
	$(BIN)/simcli run configs/sine.yaml

test: .venv/.dev
	$(BIN)/pytest -n 2

verify: .venv/.dev
	$(BIN)/pytest -q -s verify

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ONLY)

figures: $(FIGURES:%=fig-%) docs/fit.gif

$(FIGURES:%=fig-%): fig-%: results/%/report.html

results/classifiers/report.html: | .venv/.bench

fig-mease-wyner: results/mease-wyner/figures/published.pdf

# A run computes only the replicates that its store lacks, so a change of style costs seconds.
results/%/report.html: configs/%.yaml $(SOURCES) | .venv/.runtime
	$(BIN)/simcli run $< --out $(@D)

results/mease-wyner/figures/published.pdf: scripts/mease_wyner.py results/mease-wyner/report.html
	$(BIN)/python $< results/mease-wyner

docs/fit.gif: results/boosters/report.html
	out=$$(mktemp -d) && $(BIN)/simcli replay results/boosters --cell 0 --replicate 0 --animate --out $$out \
		&& mv $$out/fit.gif $@ && rm -r $$out

.venv/.runtime: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: .venv/.runtime
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
