<?php
// Spins for ever under 30 frames, each of another method.

for ($level = 1; $level < 29; $level++) {
    $next = $level + 1;
    eval("class Level$level { static function run() { return 1 + Level$next::run(); } }");
}

class Level29
{
    public static function run()
    {
        for ($sum = 0;; $sum = ($sum + 1) % 7);
    }
}

Level1::run();
