// JavaSteady CHAINS TURNS: equal turns of work, each under the frames of one of the classes Chain0,
// Chain1 and so on. Prints by how many percent it was held up, as python_steady.py does.
import java.util.Arrays;

public class JavaSteady {
    static long sink;

    static void work() {
        long value = sink;
        for (long i = 0; i < 100000; i++)
            value = value * 31 + (value >> 7 ^ i);
        sink = value;
    }

    public static void main(String[] arguments) throws Exception {
        Runnable[] chains = new Runnable[Integer.parseInt(arguments[0])];
        for (int i = 0; i < chains.length; i++) {
            chains[i] = (Runnable) Class.forName("Chain" + i).getConstructor().newInstance();
            for (int j = 0; j < (i == 0 ? 1000 : 20); j++)
                chains[i].run();
        }
        System.out.println("warm");
        long took = 0, undisturbed = 0;
        long[] turns = new long[100];
        for (int done = 0; done < Integer.parseInt(arguments[1]);) {
            for (int i = 0; i < turns.length; i++) {
                long start = System.nanoTime();
                chains[done++ % chains.length].run();
                took += turns[i] = System.nanoTime() - start;
            }
            Arrays.sort(turns);
            undisturbed += turns.length * turns[turns.length / 2];
        }
        System.out.println("held up " + 100.0 * (took - undisturbed) / undisturbed);
    }
}
