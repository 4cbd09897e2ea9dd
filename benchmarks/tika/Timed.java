import java.io.*;
import java.lang.management.*;
import java.nio.file.*;
import java.util.*;
import org.apache.tika.extractor.DocumentSelector;
import org.apache.tika.io.TikaInputStream;
import org.apache.tika.metadata.Metadata;
import org.apache.tika.parser.*;
import org.apache.tika.parser.pdf.PDFParserConfig;
import org.apache.tika.sax.BodyContentHandler;

/** Usage: WARM_ROUNDS ROUNDS FILE... Prints CPU nanoseconds a round, then each file's median and text. */
public class Timed {
    static final Parser PARSER = new AutoDetectParser();

    static String text(byte[] data) {
        var pdf = new PDFParserConfig();
        pdf.setOcrStrategy(PDFParserConfig.OCR_STRATEGY.NO_OCR);
        var context = new ParseContext();
        context.set(PDFParserConfig.class, pdf);
        // streamclf does not open pictures, so Tika is spared them too.
        context.set(DocumentSelector.class, part -> !String.valueOf(part.get("Content-Type")).startsWith("image/"));
        var handler = new BodyContentHandler(-1);
        try (var in = TikaInputStream.get(data)) {
            PARSER.parse(in, handler, new Metadata(), context);
            return handler.toString();
        } catch (Exception refused) {
            return "";
        }
    }

    public static void main(String[] args) throws IOException {
        int warm = Integer.parseInt(args[0]), rounds = Integer.parseInt(args[1]);
        var files = new ArrayList<byte[]>();
        for (int i = 2; i < args.length; i++) files.add(Files.readAllBytes(Path.of(args[i])));
        var clock = ManagementFactory.getThreadMXBean();
        var times = new long[files.size()][rounds];
        var texts = new String[files.size()];
        var system = (com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        long warmedUp = 0;
        for (int round = -warm; round < rounds; round++) {
            if (round == 0) warmedUp = system.getProcessCpuTime();
            for (int i = 0; i < files.size(); i++) {
                long start = clock.getCurrentThreadCpuTime();
                texts[i] = text(files.get(i));
                if (round >= 0) times[i][round] = clock.getCurrentThreadCpuTime() - start;
            }
        }
        System.out.println("process " + (system.getProcessCpuTime() - warmedUp) / rounds);
        for (int i = 0; i < files.size(); i++) {
            Arrays.sort(times[i]);
            String text = Base64.getEncoder().encodeToString(texts[i].getBytes("UTF-8"));
            System.out.println("timed " + times[i][rounds / 2] + " " + text);
        }
    }
}
