import java.util.ArrayList;
import java.util.List;

/** Two threads of steady work, stopped once by a full collection. Prints when, since the epoch. */
public class JavaPause {
    static final List<long[]> heap = new ArrayList<>();
    static volatile long sink;

    static void work() {
        for (long x = 1; ; sink = x) {
            for (int i = 0; i < 10000; i++)
                x = x * 6364136223846793005L + 1;
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 6_000_000; i++)
            heap.add(new long[1]);
        for (int i = 0; i < 2; i++) {
            Thread worker = new Thread(JavaPause::work);
            worker.setDaemon(true);
            worker.start();
        }
        System.gc();
        System.out.println("ready");
        System.in.read();
        Thread.sleep(3000);
        long start = System.currentTimeMillis();
        System.gc();
        long end = System.currentTimeMillis();
        Thread.sleep(Math.max(2000, 2 * (end - start)));
        System.out.println(start / 1e3 + " " + end / 1e3);
        System.in.read();
    }
}
