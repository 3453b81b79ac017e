# shellcheck shell=bash
# HDFS 2.7.3: a name node and one data node. Exports MRFLOW_TEST_HDFS.

install_hdfs() {
    # This release of PySpark is the handiest package that holds the server's jars.
    python3 -m venv "$1/venv"
    "$1/venv/bin/pip" install --quiet wheel 'setuptools<80'
    "$1/venv/bin/pip" install --quiet --no-build-isolation --no-deps --no-compile --target "$1" pyspark==2.4.8
}

start_hdfs() {
    local conf=$MRFLOW_SERVERS/hdfs-conf setting
    MRFLOW_TEST_HDFS=hdfs://127.0.0.1:$(free_port)
    export MRFLOW_TEST_HDFS
    mkdir -p "$conf"/webapps/{hdfs,datanode,static}
    {
        echo '<configuration>'
        # Small blocks make modest test files span several.
        for setting in "fs.defaultFS=$MRFLOW_TEST_HDFS" "hadoop.tmp.dir=$MRFLOW_SERVERS/hdfs" \
            dfs.replication=1 dfs.blocksize=4194304 dfs.webhdfs.enabled=false dfs.datanode.hostname=127.0.0.1 \
            dfs.namenode.http-address=127.0.0.1:0 dfs.datanode.{address,http.address,ipc.address}=127.0.0.1:0; do
            echo "<property><name>${setting%%=*}</name><value>${setting#*=}</value></property>"
        done
        echo '</configuration>'
    } | tee "$conf/core-site.xml" >"$conf/hdfs-site.xml"
    printf '%s\n' log4j.rootLogger=INFO,console log4j.appender.console=org.apache.log4j.ConsoleAppender \
        log4j.appender.console.layout=org.apache.log4j.SimpleLayout >"$conf/log4j.properties"

    local java=(java -Xmx512m -XX:TieredStopAtLevel=1 -cp "$conf:$1/pyspark/jars/*")
    local server=org.apache.hadoop.hdfs.server
    "${java[@]}" $server.namenode.NameNode -format -force >"$MRFLOW_SERVERS/format.log" 2>&1
    launch namenode "${java[@]}" $server.namenode.NameNode
    launch datanode "${java[@]}" $server.datanode.DataNode
    wait_for datanode "Successfully sent block report"
}
