import java.util.concurrent.locks.LockSupport;

/**
 * Once it has read a line, one thread wants a monitor, which one method holds three times as long as
 * another. Each makes up for the times that it overslept.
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

    static long keepWaiting(long milliseconds, long waited) throws InterruptedException {
        long due = (++begun + 1) / 2 * milliseconds - waited / 1_000_000;

        while (waiter.getState() != Thread.State.BLOCKED)
            pause();
        Thread.sleep(Math.max(due, milliseconds / 2));
        return System.nanoTime() - waitingSince;
    }

    static long holdLong(long waited) throws InterruptedException {
        synchronized (monitor) {
            return keepWaiting(3 * SHORT_MS, waited);
        }
    }

    static long holdShort(long waited) throws InterruptedException {
        synchronized (monitor) {
            return keepWaiting(SHORT_MS, waited);
        }
    }

    public static void main(String[] arguments) throws Exception {
        int rounds = Integer.parseInt(arguments[0]);
        long[] waited = new long[2];

        System.out.println("ready");
        System.in.read();
        waiter = new Thread(() -> {
            for (int round = 1; round <= rounds; round++) {
                while (begun < round)
                    pause();
                want(round);
            }
        }, "waiter");
        waiter.start();
        for (int round = 0; round < rounds; round++) {
            waited[round % 2] += round % 2 == 0 ? holdLong(waited[0]) : holdShort(waited[1]);
            while (ended < begun)
                pause();
        }
    }
}
