// Prints what the JDK makes of date patterns: java JdkPatterns.java > jdk_patterns.tsv
// The checked-in table comes from OpenJDK 17.0.15.

import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

public class JdkPatterns {
    static final Locale ISO_WEEKS = Locale.forLanguageTag("en-US-u-fw-mon-rg-gbzzzz");

    static final String[] TIMES = {
        "2017-01-03T10:17:30.123456789Z[UTC]",
        "2024-12-30T00:05:09.05-05:00[America/New_York]",
        "2021-01-01T12:00:00+05:30[Asia/Kolkata]",
        "2024-02-29T23:59:59.999-03:30[America/St_Johns]",
        "2023-10-01T13:01:02+02:00[Europe/Berlin]",
        "1960-09-07T01:02:03-00:44:30[Africa/Monrovia]",
        "0033-05-15T11:00:00Z[UTC]",
        "-0044-03-15T11:00:00Z[UTC]",
        "+12345-06-07T08:09:10Z[UTC]",
    };

    static final String[] COMPOSITES = {
        "yyyy/MM/dd/HH/mm", "yyyy/DDD/HH", "YYYY/ww", "'dt='yyyyMMdd", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
        "EEE, d MMM yy h:mm a", "h 'o''clock'", "''yy''", "yyyy[-MM[-dd]]", "yyyy[-MM", "yyyy]", "'open",
        "yyyy#", "{yyyy}", "yyyy'#'", "yyyy-'Q'Q",
    };

    public static void main(String[] arguments) {
        List<String> patterns = new ArrayList<>(List.of(COMPOSITES));
        for (char letter : "GuyYQqMLwWDdFEecaHkKhmsSAnVOXxZbjT".toCharArray()) {
            for (int count = 1; count <= 6; count++) {
                patterns.add(String.valueOf(letter).repeat(count));
            }
        }
        System.out.println("pattern\t" + String.join("\t", TIMES));
        for (String pattern : patterns) {
            StringBuilder line = new StringBuilder(pattern);
            try {
                DateTimeFormatter formatter = DateTimeFormatter.ofPattern(pattern, ISO_WEEKS);
                for (String time : TIMES) {
                    line.append('\t').append(formatter.format(ZonedDateTime.parse(time)));
                }
            } catch (IllegalArgumentException refused) {
                // A refused pattern stands alone on its line.
            }
            System.out.println(line);
        }
    }
}
