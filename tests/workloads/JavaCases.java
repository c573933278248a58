// JavaCases SECONDS CASE...: runs each case for that much CPU time. Prints, for each path that
// leads to spin(), the JVM's own stack trace from the root, as METHOD:FILE:LINE with tabs between.
import java.lang.management.ManagementFactory;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

public class JavaCases {
    static final int ROUNDS = 20000;
    static boolean reporting;
    static long sink;

    static void report() {
        StackTraceElement[] trace = new Throwable().getStackTrace();
        StringBuilder path = new StringBuilder();
        for (int i = trace.length - 1; i > 0; i--)
            path.append(trace[i].getClassName().replaceAll("/.*", "")).append('.')
                .append(trace[i].getMethodName()).append(':').append(trace[i].getFileName())
                .append(':').append(trace[i].getLineNumber()).append('\t');
        System.out.println(path);
    }

    static void spin(long rounds) {
        if (reporting)
            report();
        long value = sink;
        for (long i = 0; i < rounds; i++) value = value * 31 + (value >> 7 ^ i); // line: loop
        sink = value;
    }

    static void work(int rounds) { // line: heavy
        spin(rounds);
        spin(rounds);
    }

    static void work(String[] unused, long rounds) {
        spin(rounds);
    }

    static void split() {
        work(ROUNDS);
        work(null, ROUNDS);
    }

    static synchronized void descend(int levels) {
        if (levels > 0)
            descend(levels - 1);
        else
            spin(ROUNDS);
    }

    static void deep() {
        descend(40);
    }

    static void lambdas() {
        IntStream.range(0, 2).map(i -> i + ROUNDS).forEach(rounds -> spin(rounds));
    }

    static native void callBack(int rounds);

    static void calledBack(int rounds) {
        spin(rounds);
    }

    static void jni() {
        callBack(ROUNDS);
    }

    static final Runnable[] STEPS = {() -> sink++, () -> sink--, () -> sink ^= 1, () -> sink <<= 1};
    static final byte[] BYTES = new byte[512];

    // Its time goes to prologues, epilogues, stubs and the JVM's own functions.
    static void calls() {
        for (int i = 0; i < 64; i++)
            STEPS[i & 3].run();
        System.arraycopy(BYTES, 0, BYTES, 1, (int) (sink & 255) + 200);
        sink += System.nanoTime() + new int[2][2].hashCode();
    }

    static class Shape {
        int sides() { return 0; }
    }

    static class Square extends Shape {
        int sides() { return 4; }
    }

    static void hold(boolean isLast) throws Exception {
        if (!isLast)
            return;
        Class.forName("JavaCases$Square");
        repeat(() -> spin(ROUNDS));
    }

    static int assume(Shape shape, boolean isLast) throws Exception {
        hold(isLast);
        return shape.sides();
    }

    static int victim(Shape shape, boolean isLast) throws Exception {
        return assume(shape, isLast) + 1;
    }

    // The compiled victim() counts on Shape having no subclass, and is on the stack when it gets one.
    static void deoptimized() throws Exception {
        for (int i = 100000; i >= 0; i--)
            victim(new Shape(), i == 0);
    }

    static void virtual() throws Exception {
        Runnable body = () -> {
            for (int i = 0; i < 20; i++) {
                spin(ROUNDS * 10);
                Thread.yield();
            }
        };
        for (long end = cpuTime() + nanoseconds; cpuTime() < end;)
            ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class)
                 .invoke(null, body)).join();
    }

    static void asleep() {
        System.out.println("asleep");
        LockSupport.parkNanos(nanoseconds);
    }

    static final int BATCH = Integer.getInteger("batch", 200);
    static long nanoseconds;

    static long cpuTime() {
        long sum = 0;
        for (long id : ManagementFactory.getThreadMXBean().getAllThreadIds())
            sum += ManagementFactory.getThreadMXBean().getThreadCpuTime(id);
        return sum;
    }

    static void repeat(Runnable step) {
        reporting = true;
        for (long end = cpuTime() + nanoseconds; cpuTime() < end;) {
            for (int i = 0; i < BATCH; i++) {
                step.run();
                reporting = false;
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        nanoseconds = (long) (Double.parseDouble(arguments[0]) * 1e9);
        for (int i = 1; i < arguments.length; i++) {
            switch (arguments[i]) {
            case "split": repeat(JavaCases::split); break;
            case "deep": repeat(JavaCases::deep); break;
            case "lambdas": repeat(JavaCases::lambdas); break;
            case "calls": repeat(() -> { for (int j = 0; j < 50; j++) calls(); }); break;
            case "jni": System.load(System.getProperty("library")); repeat(JavaCases::jni); break;
            case "deoptimized": deoptimized(); break;
            case "virtual": virtual(); break;
            case "asleep": asleep(); break;
            default: throw new IllegalArgumentException(arguments[i]);
            }
        }
    }
}
