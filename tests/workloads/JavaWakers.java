import java.util.concurrent.locks.LockSupport;

/**
 * One thread wants a monitor, which one method holds three times as long as another. It prints how
 * long each was waited for.
 */
public class JavaWakers {
    static final Object monitor = new Object();
    static final long SHORT_MS = 12;
    static volatile int begun, ended;
    static volatile long waitingSince;
    static Thread waiter;

    static void pause() {
        LockSupport.parkNanos(100_000);
    }

    static void want(int round) {
        waitingSince = System.nanoTime();
        synchronized (monitor) {
            ended = round;
        }
    }

    static long keepWaiting(long milliseconds) throws InterruptedException {
        begun++;
        while (waiter.getState() != Thread.State.BLOCKED)
            pause();
        Thread.sleep(milliseconds);
        return System.nanoTime() - waitingSince;
    }

    static long holdLong() throws InterruptedException {
        synchronized (monitor) {
            return keepWaiting(3 * SHORT_MS);
        }
    }

    static long holdShort() throws InterruptedException {
        synchronized (monitor) {
            return keepWaiting(SHORT_MS);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        int rounds = Integer.parseInt(arguments[0]);
        long[] waited = new long[2];

        waiter = new Thread(() -> {
            for (int round = 1; round <= rounds; round++) {
                while (begun < round)
                    pause();
                want(round);
            }
        }, "waiter");
        waiter.start();
        for (int round = 0; round < rounds; round++) {
            waited[round % 2] += round % 2 == 0 ? holdLong() : holdShort();
            while (ended < begun)
                pause();
        }
        System.out.println("JavaWakers.holdLong " + waited[0] / 1e9);
        System.out.println("JavaWakers.holdShort " + waited[1] / 1e9);
    }
}
