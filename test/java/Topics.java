import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.internals.BuiltInPartitioner;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.connect.data.ConnectSchema;
import org.apache.kafka.connect.json.JsonConverter;

/**
 * Kafka's own client. It answers each line of its input with a line of JSON:
 * "create TOPIC PARTITIONS [SETTING=VALUE]", "read PREFIX", or "convert PREFIX", which also runs Connect's converter.
 */
public final class Topics {
  private static final JsonConverter converter = new JsonConverter();
  private static Map<String, Object> settings;

  public static void main(String[] args) throws Exception {
    settings = Map.of("bootstrap.servers", args[0]);
    converter.configure(Map.of("schemas.enable", "true"), false);
    PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = in.readLine()) != null; ) {
      String[] words = line.split("[ =]");
      Object answer;
      try {
        answer = words[0].equals("create") ? create(words) : read(words[1], words[0].equals("convert"));
      } catch (Exception error) {
        answer = Map.of("error", error.toString());
      }
      out.println(new ObjectMapper().writeValueAsString(answer));
    }
  }

  private static List<?> create(String[] words) throws Exception {
    NewTopic topic = new NewTopic(words[1], Integer.parseInt(words[2]), (short) 1);
    if (words.length > 3) topic.configs(Map.of(words[3], words[4]));
    try (Admin admin = Admin.create(settings)) {
      admin.createTopics(List.of(topic)).all().get();
    }
    return List.of();
  }

  private static String text(byte[] bytes) {
    return bytes == null ? null : new String(bytes, StandardCharsets.UTF_8);
  }

  private static String converted(byte[] bytes) {
    var data = converter.toConnectData("", bytes);
    if (data.schema() != null) ConnectSchema.validateValue(data.schema(), data.value());
    return String.valueOf(data.value());
  }

  private static List<?> read(String prefix, boolean converts) {
    List<Map<String, Object>> records = new ArrayList<>();
    try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      var topics = consumer.listTopics();
      var partitions = topics.values().stream().flatMap(List::stream).filter(each -> each.topic().startsWith(prefix))
          .map(each -> new TopicPartition(each.topic(), each.partition())).toList();
      consumer.assign(partitions);
      consumer.seekToBeginning(partitions);
      var ends = consumer.endOffsets(partitions);
      while (partitions.stream().anyMatch(each -> consumer.position(each) < ends.get(each))) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          Map<String, Object> found = new HashMap<>(Map.of("topic", record.topic(), "partition", record.partition()));
          Map<String, String> headers = new HashMap<>();
          record.headers().forEach(header -> headers.put(header.key(), text(header.value())));
          found.put("headers", headers);
          found.put("key", text(record.key()));
          found.put("value", text(record.value()));
          int count = topics.get(record.topic()).size();
          if (record.key() != null) found.put("javaPartition", BuiltInPartitioner.partitionForKey(record.key(), count));
          if (converts) found.put("converted", List.of(converted(record.key()), converted(record.value())));
          records.add(found);
        }
      }
      consumer.close(org.apache.kafka.clients.consumer.CloseOptions.timeout(Duration.ZERO));
    }
    return records;
  }
}
