# shellcheck shell=bash
# Spark 4.3: a master and two workers of one core each. Exports MRFLOW_TEST_SPARK and SPARK_HOME.
# Name it after the other servers, so that its workers have their credentials.

install_spark() {
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --no-compile pyspark==4.3.0
}

start_spark() {
    local port worker
    port=$(free_port)
    SPARK_HOME=$("$1/bin/python" "$1/bin/find_spark_home.py")
    export SPARK_HOME MRFLOW_TEST_SPARK=spark://127.0.0.1:$port PYSPARK_PYTHON=$1/bin/python
    export SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=127.0.0.1
    export SPARK_CONF_DIR=$MRFLOW_SERVERS/spark-conf SPARK_LOCAL_DIRS=$MRFLOW_SERVERS/spark-local
    mkdir -p "$SPARK_CONF_DIR" "$SPARK_LOCAL_DIRS"
    printf '%s\n' "spark.driver.host 127.0.0.1" "spark.master.rest.enabled false" "spark.ui.enabled false" \
        "spark.ui.showConsoleProgress false" >"$SPARK_CONF_DIR/spark-defaults.conf"

    local daemon=(env SPARK_DAEMON_MEMORY=512m SPARK_DAEMON_JAVA_OPTS=-XX:TieredStopAtLevel=1 "$SPARK_HOME/bin/spark-class")
    launch master "${daemon[@]}" org.apache.spark.deploy.master.Master --host 127.0.0.1 --port "$port" --webui-port 0
    wait_for master "I have been elected leader"
    for worker in worker-1 worker-2; do
        launch $worker "${daemon[@]}" org.apache.spark.deploy.worker.Worker --host 127.0.0.1 --webui-port 0 \
            --cores 1 --memory 1g --work-dir "$MRFLOW_SERVERS/$worker" "$MRFLOW_TEST_SPARK"
    done
    wait_for worker-1 "Successfully registered with master"
    wait_for worker-2 "Successfully registered with master"
}
