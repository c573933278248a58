# As python_steady.py: equal turns of work under 30 frames, and by how many percent it was held up.
(1...29).each { |level| eval("def level#{level} = 1 + level#{level + 1}") }

# It makes no garbage, whose collection would hold it up too.
def level29
  sum = 0
  sum += 1 while sum < 20_000
  sum
end

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

sleep 0.3
took = undisturbed = 0
(Integer(ARGV[0]) / 100).times do
  turns = Array.new(100) do
    start = now
    level1
    now - start
  end
  took += turns.sum
  undisturbed += 100 * turns.sort[50]
end
puts "held up #{100 * (took / undisturbed - 1)}"
