<?php
// A page for php-fpm, rendered by Twig. Excimer's folded stacks are added to the file $LOG.

require '/usr/share/php/Twig/autoload.php';

const TEMPLATES = [
    'layout' => '<title>{% block title %}{% endblock %}</title>{% block body %}{% endblock %}',
    'row' => '<td>{{ item.name|title }}<td>{{ item.price|number_format(2) }}'
        . '<td>{% for tag in item.tags|sort %}<a href="{{ tag|e("url") }}">{{ tag }}</a>{% endfor %}',
    'page' => '{% extends "layout" %}{% block title %}Shop{% endblock %}{% block body %}'
        . '{% for item in items|filter(i => i.price > 1) %}{% include "row" %}{% endfor %}'
        . '{% endblock %}',
];

class Shop
{
    public function items(): array
    {
        $items = [];
        for ($i = 0; $i < 1500; $i++) {
            $slug = preg_replace('/[^a-z0-9]+/', '-', "Thing <$i> & more");
            $items[] = ['name' => "thing <$i>", 'price' => $i * 37 % 101, 'tags' => [$slug, 'new']];
        }
        usort($items, fn($a, $b) => $a['price'] <=> $b['price']);
        return json_decode(json_encode($items), true);
    }

    public function page(): string
    {
        $twig = new Twig\Environment(new Twig\Loader\ArrayLoader(TEMPLATES));
        // Excimer charges what is freed on a return to the next call. These two calls take that.
        return trim($twig->render('page', ['items' => array_values($this->items())]));
    }
}

function serve(): void
{
    for ($page = 0; $page < 30; $page++) {
        (new Shop())->page();
    }
}

// A thread tells Excimer of each tick. On a busy machine it runs when PHP reads or writes, so that
// is done beforehand.
echo strlen((new Shop())->page());
$profiler = new ExcimerProfiler();
$profiler->setEventType(EXCIMER_CPU);
$profiler->setPeriod(0.001);
$profiler->start();
serve();
$profiler->stop();
file_put_contents($_SERVER['LOG'], $profiler->getLog()->formatCollapsed(), FILE_APPEND);
