import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.PrintStream;
import java.io.StringReader;
import java.nio.charset.StandardCharsets;
import java.util.Properties;
import java.util.stream.Collectors;

/** Prints each record of the real Debezium as a line of JSON. Its one argument has the settings. */
public final class Recorder {
  public static void main(String[] args) throws Exception {
    Properties settings = new Properties();
    settings.load(new StringReader(args[0]));
    PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    DebeziumEngine.create(Json.class, Json.class, Json.class)
        .using(settings)
        .using((isWell, message, error) -> {
          System.err.println(message + " " + error);
          Runtime.getRuntime().halt(1);
        })
        .notifying(change -> {
          String headers = change.headers().stream()
              .map(header -> "\"" + header.getKey() + "\":" + header.getValue())
              .collect(Collectors.joining(","));
          out.printf("{\"topic\":\"%s\",\"key\":%s,\"value\":%s,\"headers\":{%s}}%n",
              change.destination(), change.key(), change.value(), headers);
        })
        .build()
        .run();
  }
}
