"""One Spark cluster for all tests: two executor processes, on the loopback address alone."""

import os
import sys
from pathlib import Path

import pyspark
import pytest


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("spark")


@pytest.fixture(scope="session")
def sc(scratch):
    os.environ.update(
        SPARK_HOME=str(Path(pyspark.__file__).parent),
        SPARK_SCALA_VERSION="2.12" if pyspark.__version__.startswith("3.") else "2.13",
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="localhost",
        SPARK_LOCAL_DIRS=str(scratch),
        PYSPARK_PYTHON=sys.executable,
    )
    conf = pyspark.SparkConf().setAll(
        [
            ("spark.driver.host", "127.0.0.1"),
            ("spark.driver.bindAddress", "127.0.0.1"),
            ("spark.ui.enabled", "false"),
            ("spark.ui.showConsoleProgress", "false"),
            ("spark.scheduler.minRegisteredResourcesRatio", "1"),
            ("spark.shuffle.io.maxRetries", "0"),
            # These jobs are too short to repay the JVM's optimising compiler.
            ("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1"),
            ("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1"),
        ]
    )
    with pyspark.SparkContext("local-cluster[2,1,1024]", "accumulus", conf=conf) as context:
        context.setLogLevel("OFF")
        yield context


def pytest_report_header():
    return f"PySpark {pyspark.__version__}"
