// JavaChurn COUNT: loads, runs and unloads classes of one shape, so that each takes the place of an
// earlier one. Class number N is called ChurnedN, has a method turnN, and runs under N % 7 + 1
// frames of descend().
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;

public class JavaChurn extends ClassLoader {
    public static class Churned00000 implements Runnable {
        long sink;

        void turn00000() {
            for (long i = 0; i < 20; i++)
                sink = sink * 31 + (sink >> 7 ^ i);
        }

        public void run() {
            for (int i = 0; i < 60000; i++)
                turn00000();
        }
    }

    static void descend(int levels, Runnable code) {
        if (levels > 0)
            descend(levels - 1, code);
        else
            code.run();
    }

    public static void main(String[] arguments) throws Exception {
        String template = new String(
            Files.readAllBytes(Paths.get(JavaChurn.class.getResource(
                "JavaChurn$Churned00000.class").toURI())), StandardCharsets.ISO_8859_1);
        for (int number = 1; number <= Integer.parseInt(arguments[0]); number++) {
            byte[] bytes = template.replace("00000", Integer.toString(10000 + number))
                               .getBytes(StandardCharsets.ISO_8859_1);
            Class<?> loaded = new JavaChurn().defineClass(null, bytes, 0, bytes.length);
            descend((10000 + number) % 7, (Runnable) loaded.getConstructor().newInstance());
            loaded = null;
            System.gc();
        }
    }
}
