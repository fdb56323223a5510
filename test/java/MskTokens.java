import java.nio.charset.StandardCharsets;
import java.util.*;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/** Lets a broker take tokens that have the shape of MSK's: a presigned URL for kafka-cluster:Connect. It checks no signature. */
public final class MskTokens implements AuthenticateCallbackHandler {
  private record Token(String value, Set<String> scope, long lifetimeMs, String principalName, Long startTimeMs)
      implements OAuthBearerToken {}

  public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> entries) {}

  public void handle(Callback[] callbacks) {
    for (Callback each : callbacks) {
      if (!(each instanceof OAuthBearerValidatorCallback asked)) continue;
      String url = new String(Base64.getUrlDecoder().decode(asked.tokenValue()), StandardCharsets.UTF_8);
      boolean isSound = url.startsWith("https://kafka.us-east-1.amazonaws.com/?Action=kafka-cluster%3AConnect&");
      if (!isSound || !url.contains("X-Amz-Signature=")) asked.error("invalid_token", null, null);
      else asked.token(new Token(asked.tokenValue(), Set.of(), System.currentTimeMillis() + 900_000, "role", null));
    }
  }

  public void close() {}
}
