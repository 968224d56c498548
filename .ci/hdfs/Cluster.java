import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;

/** Two name nodes and a data node on loopback. It runs until it is killed, and fails over when a file asks it to. */
public class Cluster {
  public static void main(String[] arguments) throws Exception {
    Path home = Path.of(arguments[0]);
    Configuration server = new HdfsConfiguration();
    // Small blocks and pages, so that small tests have several of each.
    server.set("dfs.blocksize", "4m");
    server.set("dfs.ls.limit", "100");
    MiniDFSCluster cluster =
        new MiniDFSCluster.Builder(server, home.resolve("data").toFile()).nnTopology(MiniDFSNNTopology.simpleHATopology()).build();
    int active = 0;
    cluster.transitionToActive(active);
    cluster.waitActive();
    var tests = new org.apache.hadoop.fs.Path("/tests");
    cluster.getFileSystem(active).mkdirs(tests, new FsPermission("755"));
    cluster.getFileSystem(active).setOwner(tests, "sluice", "sluice");

    Configuration client = new Configuration(false);
    client.set("dfs.nameservices", "test");
    client.set("dfs.ha.namenodes.test", "nn0,nn1");
    for (int i = 0; i < 2; i++) {
      client.set("dfs.namenode.rpc-address.test.nn" + i, "127.0.0.1:" + cluster.getNameNodePort(i));
    }
    try (OutputStream file = Files.newOutputStream(home.resolve("hdfs-site.xml"))) {
      client.writeXml(file);
    }
    Files.createFile(home.resolve("ready"));

    for (Path request = home.resolve("failover"); ; Thread.sleep(50)) {
      if (Files.exists(request)) {
        cluster.transitionToStandby(active);
        active = 1 - active;
        cluster.transitionToActive(active);
        Files.delete(request);
      }
    }
  }
}
