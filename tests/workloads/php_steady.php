<?php
// Spins for ever under 30 frames, each of a method of another class.

$source = '<?php class Level29 { static function run() { for ($i = 0;; $i = ($i + 1) % 7); } }';
for ($level = 1; $level < 29; $level++) {
    $next = $level + 1;
    $source .= "\nclass Level$level { static function run() { return 1 + Level$next::run(); } }";
}
$path = tempnam(sys_get_temp_dir(), 'levels');
file_put_contents($path, $source);
require $path;
unlink($path);
Level1::run();
