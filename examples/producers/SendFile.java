import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Sends a file to sluice in chunks: java -cp 'KAFKA/libs/*' SendFile.java BROKERS TOPIC PROFILE BATCH FILE */
public final class SendFile {
  private static final int CHUNK_BYTES = 512 * 1024;

  public static void main(String[] args) throws Exception {
    String brokers = args[0], topic = args[1], profile = args[2], batch = args[3];
    Path file = Path.of(args[4]);
    long size = Files.size(file);
    Map<String, String> headers =
        Map.of("kind", "chunk", "profile", profile, "name", file.getFileName().toString(), "size", "" + size, "sha256", sha256(file));

    try (var producer = new KafkaProducer<>(Map.<String, Object>of("bootstrap.servers", brokers), new StringSerializer(), new ByteArraySerializer());
        InputStream content = Files.newInputStream(file)) {
      for (long offset = 0; offset < size; offset += CHUNK_BYTES) {
        var record = new ProducerRecord<>(topic, batch, content.readNBytes(CHUNK_BYTES));
        headers.forEach((name, value) -> record.headers().add(name, value.getBytes(UTF_8)));
        record.headers().add("offset", Long.toString(offset).getBytes(UTF_8));
        producer.send(record).get();
      }
    }
  }

  private static String sha256(Path file) throws Exception {
    var digest = MessageDigest.getInstance("SHA-256");
    try (var content = new DigestInputStream(Files.newInputStream(file), digest)) {
      content.transferTo(OutputStream.nullOutputStream());
    }
    return HexFormat.of().formatHex(digest.digest());
  }
}
