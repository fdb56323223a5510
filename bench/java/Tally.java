import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Ends the program after the last change. The second half of the changes is timed too, when the JVM is warm. */
final class Tally {
  final OutputStream out = new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 18);
  private final long expected;
  private long count;
  private long cpuAtHalf;
  private long wallAtHalf;

  Tally(String expected) {
    this.expected = Long.parseLong(expected);
  }

  private static long cpu() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }

  /** Returns whether that was the last change. */
  boolean add() {
    if (++count == expected / 2) {
      cpuAtHalf = cpu();
      wallAtHalf = System.nanoTime();
    }
    return count == expected;
  }

  /** Writes the seconds of CPU and of time that all the changes would have taken at the warm pace, and the peak KiB. */
  void exit() throws IOException {
    out.flush();
    Files.writeString(Path.of("warm"), (cpu() - cpuAtHalf) * 2e-9 + " " + (System.nanoTime() - wallAtHalf) * 2e-9);
    String status = Files.readString(Path.of("/proc/self/status"));
    Files.writeString(Path.of("peak"), status.replaceAll("(?s).*VmHWM:\\s*(\\d+).*", "$1"));
    Runtime.getRuntime().halt(0);
  }
}
