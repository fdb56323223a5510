import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.Properties;

/**
 * Debezium's embedded engine, printing each change's JSON without a schema. It reads the binlog from its start, and keeps
 * its offsets in memory. Arguments: the server's URL, the changes to expect, and TLS.
 */
public final class Debezium {
  public static void main(String[] args) {
    URI url = URI.create(args[0]);
    String[] login = url.getUserInfo().split(":");
    Tally tally = new Tally(args[1]);
    Properties settings = new Properties();
    String[][] pairs = {
      {"name", "bench"},
      {"connector.class", "io.debezium.connector.mysql.MySqlConnector"},
      {"offset.storage", "org.apache.kafka.connect.storage.MemoryOffsetBackingStore"},
      {"schema.history.internal", "io.debezium.relational.history.MemorySchemaHistory"},
      {"database.hostname", url.getHost()},
      {"database.port", String.valueOf(url.getPort())},
      {"database.user", login[0]},
      {"database.password", login[1]},
      {"database.ssl.mode", args[2].equals("off") ? "disabled" : "required"},
      {"database.server.id", "1000"},
      {"topic.prefix", "bench"},
      {"snapshot.mode", "configuration_based"},
      {"snapshot.mode.configuration.based.snapshot.data", "false"},
      {"snapshot.mode.configuration.based.snapshot.schema", "false"},
      {"snapshot.mode.configuration.based.start.stream", "true"},
      {"include.schema.changes", "false"},
      {"tombstones.on.delete", "false"},
      {"converter.schemas.enable", "false"},
      {"extended.headers.enabled", "false"},
      {"max.batch.size", "8192"},
      {"max.queue.size", "32768"},
      {"poll.interval.ms", "10"},
    };
    for (String[] pair : pairs) settings.setProperty(pair[0], pair[1]);
    DebeziumEngine.create(Json.class)
        .using(settings)
        .using((isWell, message, error) -> {
          System.err.println(message);
          Runtime.getRuntime().halt(1);
        })
        .notifying((changes, committer) -> {
          try {
            for (var change : changes) {
              tally.out.write(change.value().getBytes(StandardCharsets.UTF_8));
              tally.out.write('\n');
              if (tally.add()) tally.exit();
              committer.markProcessed(change);
            }
          } catch (IOException error) {
            throw new UncheckedIOException(error);
          }
          committer.markBatchFinished();
        })
        .build()
        .run();
  }
}
