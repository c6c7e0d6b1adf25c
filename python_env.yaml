# Third-party packages only: MLflow caches an environment by these lines, so the project's own code would go
# stale in it. With no `python` key, it takes the version that runs `mlflow run`.
dependencies:
  - click>=8.2,<9
  - duckdb>=1.4,<2
  - great-expectations>=1.8,<2
  - jinja2>=3.1,<4
  - joblib>=1.4,<2
  - markupsafe>=2.1,<4
  - matplotlib>=3.8,<4
  - mlflow>=3.1.4,<4
  - mpmath>=1.3,<2
  - numpy>=2.0,<3
  - packaging>=23
  - pandas>=2.2.2,<4
  - pyarrow>=16
  - pydantic>=2.8,<3
  - python-calamine>=0.12
  - pyyaml>=6,<7
  - rich>=13.7
  - scikit-learn>=1.5,<2
  - scipy>=1.13,<2
  - sqlalchemy>=2,<3
  - sympy>=1.13,<2
  - threadpoolctl>=3.5,<4
  - uv>=0.8
  - xgboost>=2.1,<4
