import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.io.SerializedString;
import com.github.shyiko.mysql.binlog.BinaryLogClient;
import com.github.shyiko.mysql.binlog.event.*;
import com.github.shyiko.mysql.binlog.event.deserialization.ColumnType;
import com.github.shyiko.mysql.binlog.event.deserialization.EventDeserializer;
import com.github.shyiko.mysql.binlog.event.deserialization.EventDeserializer.CompatibilityMode;
import com.github.shyiko.mysql.binlog.event.deserialization.json.JsonBinary;
import com.github.shyiko.mysql.binlog.network.SSLMode;
import java.io.IOException;
import java.io.Serializable;
import java.math.BigDecimal;
import java.net.URI;
import java.util.Arrays;

/**
 * mysql-binlog-connector-java with Jackson's streaming writer, printing one JSON line per change. It is told the columns'
 * names, and leaves times and ENUMs as numbers. Arguments: the server's URL, the changes to expect, the names, and TLS.
 */
public final class Connector {
  private static SerializedString[] names;
  private static JsonGenerator json;
  private static Tally tally;
  private static TableMapEventData table;
  private static String gtid;

  public static void main(String[] args) throws IOException {
    URI url = URI.create(args[0]);
    String[] login = url.getUserInfo().split(":");
    tally = new Tally(args[1]);
    names = Arrays.stream(args[2].split(",")).map(SerializedString::new).toArray(SerializedString[]::new);
    json = new JsonFactory().setRootValueSeparator(null).createGenerator(tally.out);

    BinaryLogClient client = new BinaryLogClient(url.getHost(), url.getPort(), login[0], login[1]);
    EventDeserializer deserializer = new EventDeserializer();
    deserializer.setCompatibilityMode(
        CompatibilityMode.DATE_AND_TIME_AS_LONG_MICRO, CompatibilityMode.CHAR_AND_BINARY_AS_BYTE_ARRAY);
    client.setEventDeserializer(deserializer);
    client.setSSLMode(args[3].equals("off") ? SSLMode.DISABLED : SSLMode.REQUIRED);
    client.setBinlogFilename("binlog.000001");
    client.setBinlogPosition(4);
    client.registerEventListener(event -> {
      try {
        print(event);
      } catch (IOException error) {
        error.printStackTrace();
        Runtime.getRuntime().halt(1);
      }
    });
    client.connect();
  }

  private static void print(Event event) throws IOException {
    EventData data = event.getData();
    EventHeaderV4 header = event.getHeader();
    if (data instanceof GtidEventData opening) gtid = opening.getMySqlGtid().toString();
    else if (data instanceof TableMapEventData map) table = map;
    else if (data instanceof WriteRowsEventData rows) for (var row : rows.getRows()) line("insert", header, null, row);
    else if (data instanceof DeleteRowsEventData rows) for (var row : rows.getRows()) line("delete", header, row, null);
    else if (data instanceof UpdateRowsEventData rows)
      for (var row : rows.getRows()) line("update", header, row.getKey(), row.getValue());
  }

  private static void line(String op, EventHeaderV4 header, Serializable[] before, Serializable[] after)
      throws IOException {
    json.writeStartObject();
    json.writeStringField("op", op);
    json.writeStringField("database", table.getDatabase());
    json.writeStringField("table", table.getTable());
    json.writeNumberField("time", header.getTimestamp());
    json.writeStringField("tx", gtid);
    json.writeNumberField("position", header.getNextPosition());
    image("before", before);
    image("after", after);
    json.writeEndObject();
    json.writeRaw('\n');
    if (!tally.add()) return;
    json.flush();
    tally.exit();
  }

  private static void image(String name, Serializable[] row) throws IOException {
    if (row == null) return;
    json.writeObjectFieldStart(name);
    for (int i = 0; i < row.length; i++) {
      json.writeFieldName(names[i]);
      if (row[i] == null) json.writeNull();
      else if (row[i] instanceof BigDecimal number) json.writeString(number.toPlainString());
      else if (row[i] instanceof Number number) json.writeNumber(number.longValue());
      else if (row[i] instanceof byte[] bytes) {
        boolean isJson = (table.getColumnTypes()[i] & 0xff) == ColumnType.JSON.getCode();
        if (isJson) json.writeRawValue(JsonBinary.parseAsString(bytes));
        else json.writeUTF8String(bytes, 0, bytes.length);
      } else throw new IOException("The benchmark has no column of " + row[i].getClass());
    }
    json.writeEndObject();
  }
}
