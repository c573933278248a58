/** Spends its time in hotLoop. */
public class Names {
    static int hotLoop(int rounds) {
        int sum = 0;
        for (int i = 0; i < rounds; i++) {
            sum = sum * 31 + (i ^ sum >> 3);
        }
        return sum;
    }

    public static void main(String[] arguments) {
        int total = 0;
        for (int i = 0; i < 6000; i++) {
            total += hotLoop(100000);
        }
        System.out.println(total);
    }
}
