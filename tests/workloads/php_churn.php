<?php
// A request for php-fpm. It defines a function that is named after the request, and runs it under
// a thread name that tells so. Names are of one length, so each takes the place of the last.

$number = $_SERVER['NUMBER'];
eval("class Class_$number { static function made_$number() {
    file_put_contents('/proc/self/comm', 'n$number');
    for (\$i = 0; \$i < 400000; \$i++);
    file_put_contents('/proc/self/comm', 'idle');
} }");
"Class_$number::made_$number"();
