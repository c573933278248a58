<?php
// php_cases.php SECONDS [CASE...]: each case spins under a thread name of its own, and prints
// PHP's own backtrace of that place as JSON. Before and after a warm-up it waits for a line.

namespace Shop;

function cpu_seconds(): float
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_utime.tv_usec'] / 1e6
        + $usage['ru_stime.tv_sec'] + $usage['ru_stime.tv_usec'] / 1e6;
}

// A backtrace has each call with the place of its caller.
function stack(): array
{
    $calls = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS);
    $stack = [];
    foreach ($calls as $index => $call) {
        $caller = $calls[$index + 1] ?? ['function' => 'require'];
        $name = in_array($caller['function'], ['require', 'eval']) ? '{main}' : $caller['function'];
        if (isset($caller['class'])) {
            $name = explode("\0", $caller['class'])[0] . "::$name";
        }
        if (($caller['class'] ?? '') == 'Fiber') {
            break;
        }
        array_unshift($stack, [$name, $call['file'] ?? '', $call['line'] ?? 0]);
    }
    return $stack;
}

function spin(): int
{
    global $case, $seconds;
    $report = ['case' => $case, 'stack' => stack(), 'lines' => range(__LINE__ + 3, __LINE__ + 7)];
    $start = cpu_seconds();
    file_put_contents('/proc/self/comm', $case);
    do {
        for ($i = $sum = 0; $i < 200000; $i++) {
            $sum = ($sum + $i) % 7;
        }
    } while (cpu_seconds() < $start + $seconds);
    file_put_contents('/proc/self/comm', 'php');
    echo json_encode($report + ['callees' => ['Shop\cpu_seconds', 'getrusage',
                                              'file_put_contents']]), "\n";
    return $sum;
}

trait Priced
{
    public function price()
    {
        return self::tax() + 1;
    }
}

class Item
{
    use Priced;

    public static function tax()
    {
        return spin() + 1;
    }

    public function __call($name, $arguments)
    {
        return spin() + 1;
    }

    public function __get($name)
    {
        return spin() + 1;
    }
}

class Book extends Item
{
}

function produce($levels)
{
    if ($levels) {
        yield from produce($levels - 1);
    } else {
        yield 0;
        yield spin();
    }
}

function descend($levels)
{
    return 1 + ($levels ? descend($levels - 1) : spin());
}

function größe()
{
    return spin() + 1;
}

$cases = [
    'methods' => fn() => (new Book())->price(),
    'magic' => fn() => (new Book())->missing(),
    'property' => fn() => (new Book())->missing,
    'anonymous' => fn() => (new class {
        public function run()
        {
            return spin() + 1;
        }
    })->run(),
    'through_c' => fn() => array_map(fn($item) => größe(), [1]),
    'generator' => fn() => iterator_to_array(produce(0)),
    'delegation' => fn() => iterator_to_array(produce(3)),
    'fiber' => fn() => (new \Fiber(fn() => descend(2)))->start(),
    'evaluated' => fn() => eval('\Shop\descend(1);'),
    'deep' => fn() => descend(400),
];
echo getmypid(), "\n";
fgets(STDIN);
[$case, $seconds] = ['warm-up', 0.005];
ob_start();
foreach ($cases as $run) {
    $run();
}
ob_end_clean();
echo "\n";
fgets(STDIN);
$seconds = (float)$argv[1];
foreach (array_slice($argv, 2) ?: array_keys($cases) as $case) {
    $cases[$case]();
}
