from pathlib import Path

from setuptools import find_packages, setup

# Sail refuses a PySpark that is newer than itself.
EMBEDDED = ["pysail>=0.7.2,<0.8", "pyspark[connect]<4.3"]
TABLES = ["deltalake>=1.2", "pyiceberg>=0.10"]

setup(
    name="placefair",
    version="0.6.0",
    description="Audit the fairness of location recommenders and location-targeted ads on Spark",
    long_description=(Path(__file__).parent / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=["jobs*", "fairness*", "udfs*"]),
    package_data={"fairness": ["py.typed", "**/*.properties", "**/templates/*"]},
    install_requires=[
        "fsspec>=2025.3",
        "h3>=4.2",
        "highspy>=1.16",
        "jinja2>=3.1",
        "matplotlib>=3.10",
        "numba>=0.61",
        "numpy>=2",
        "pandas>=2.2,<3",  # PySpark does not fully support pandas 3.
        "pot>=0.9.7",
        "psutil>=6",
        "pyarrow>=18",
        "pydantic>=2.11,<3",
        "pyogrio>=0.11",
        "pyproj>=3.7",
        "pyspark>=4.0,<5",
        "requests>=2.32",
        "rich>=14",
        "scikit-learn>=1.7",
        "scipy>=1.15",
        "shapely>=2.1",
        "tzdata",
        "xxhash>=3.4",
    ],
    extras_require={
        "embedded": EMBEDDED,
        "connect": ["pyspark[connect]"],
        "tables": TABLES,
        "test": [
            *EMBEDDED,
            *TABLES,
            "duckdb",
            "flask",  # These two are all that moto's server needs for S3.
            "flask-cors",
            "geopandas",
            "hypothesis",
            "moto[s3]>=5.1",
            "mypy~=2.5.0",
            "playwright>=1.60,<1.64",  # Later ones cannot drive Debian's Firefox.
            "pyiceberg[sql-sqlite]",
            "pypdf",
            "pytest",
            "pytest-xdist",
            "ruff~=0.17.8",
            "types-requests",
        ],
        "bench": [*EMBEDDED, "duckdb", "fairlearn", "geopandas", "lenskit>=2025.8", "trackintel"],
    },
    entry_points={"console_scripts": ["placefair = jobs.cli:main"]},
)
