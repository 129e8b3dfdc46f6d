# conda env create -f environment.yml && conda activate cbt-book && make book VENV=
# Binder builds from this file too, and then runs postBuild.
name: cbt-book
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch-cpu>=2.4
  - pytorch_geometric>=2.6
  - beautifulsoup4>=4.12
  - filelock>=3.13
  - h5py>=3.11
  - ipykernel>=6.29
  - joblib>=1.5
  - jupyter-book>=1.0.4,<2
  - jupyterlab>=4.2
  - jupytext>=1.16
  - make
  - matplotlib-base>=3.9
  - nbclient>=0.10
  - nbval
  - networkx>=3.4
  - nibabel>=5.2
  - nilearn>=0.11
  - numba>=0.60,<0.69
  - numpy>=2
  - openpyxl>=3.1
  - pandas>=2.2.2
  - papermill>=2.6
  - platformdirs>=4
  - pooch>=1.8
  - psutil>=5.9
  - pytest
  - pyyaml>=6
  - requests>=2.31
  - scikit-learn>=1.6
  - scipy>=1.13
  - seaborn-base>=0.13
  - tqdm>=4.66
  - typer>=0.16
  - pip
  - pip:
      - --editable .
