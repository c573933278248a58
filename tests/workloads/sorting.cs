// Spends half a second in the runtime library's precompiled sort.
class Sorting {
    static void Main() {
        var random = new System.Random(1);
        var numbers = new int[100000];
        var end = System.Environment.CpuUsage.UserTime.TotalSeconds + 0.5;
        while (System.Environment.CpuUsage.UserTime.TotalSeconds < end) {
            for (int i = 0; i < numbers.Length; i++)
                numbers[i] = random.Next();
            System.Array.Sort(numbers);
        }
    }
}
