# ruby_cases.rb SECONDS [CASE...]: each case spins under a thread name of its own, and prints
# Ruby's own backtrace of that place as JSON. Before and after a warm-up it waits for a line.
require "json"

# Before 3.4 a backtrace has no classes, so the methods are looked up.
OWNERS = Hash.new do |owners, name|
  owners[name] = [Shop::Book, Shop::Priced, Array, Object].each do |owner|
    next unless owner.method_defined?(name) || owner.private_method_defined?(name)
    break "#{owner.instance_method(name).owner}#"
  end.then { |found| found.is_a?(String) ? found : "" }
end.update("tax" => "Shop::Item.", "sort_by" => "Enumerable#", "times" => "Integer#", "own" => "")

def qualified(place)
  return place.path == "text.rb" ? "<compiled>" : place.label if RUBY_VERSION >= "3.4"
  place.label.sub(/\S+\z/) { |name| OWNERS[name] + name }
end

def cpu_seconds = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def name_thread(name) = File.write("/proc/thread-self/comm", name)

def count
  index = 0
  index += 1 while index < 20_000
end

def spin
  stack = caller_locations(0).reverse.map { |place| [qualified(place), place.path, place.lineno] }
  finish = cpu_seconds + $seconds
  name_thread($case)
  count until cpu_seconds > finish
  name_thread("ruby")
  lines = [*__LINE__ - 3..__LINE__ - 1]
  return if $case == "warm-up"
  puts JSON.dump(case: $case, stack: stack, lines: lines, callees: CALLEES)
  $stdout.flush
end

CALLEES = %w[Object#count Object#cpu_seconds Process.clock_gettime Object#name_thread IO.write].freeze

module Shop
  module Priced
    def price = Item.tax + [].size
  end

  class Item
    include Priced
    @rates = "a variable of the class"

    def self.tax = spin.to_i

    def in_blocks
      "text" =~ /x/
      [1].each { [2].sort_by { spin.to_i } }
    end

    def größe_and_a_name_too_long_to_be_kept_inside_its_string = spin

    define_method(:defined) { spin }
  end

  Book = Class.new(Item) do
    def descend(levels) = levels.zero? ? spin : descend(levels - 1)

    def descend_in_blocks(levels) = levels.zero? ? spin : [1].each { descend_in_blocks(levels - 1) }
  end
end

book = Shop::Book.new
def book.own = spin
Shop::Book.class_eval("def long\n#{"itself\n" * 400}spin\n#{"itself\n" * 20}end", "long.rb", 10)

cases = {
  "methods" => -> { book.price },
  "blocks" => -> { book.in_blocks },
  "name" => -> { book.größe_and_a_name_too_long_to_be_kept_inside_its_string },
  "defined" => -> { book.defined },
  "singleton" => -> { book.own },
  "long" => -> { book.long },
  "evaluated" => -> { eval("\nbook.descend(1)", binding, "text.rb") },
  "thread" => -> { Thread.new { book.descend(2) }.join },
  "fiber" => -> { Fiber.new { book.descend(2) }.resume },
  "deep" => -> { book.descend(300) },
  "deep_blocks" => -> { book.descend_in_blocks(100) },
}
$stdout.sync = true
puts Process.pid
$stdin.gets
$case, $seconds = "warm-up", 0.005
cases.each_value(&:call)
puts
$stdin.gets
$seconds = ARGV.shift.to_f
(ARGV.empty? ? cases.keys : ARGV).each { |name| cases[$case = name].call }
