# Makes garbage beside a thread that sleeps. Prints the share of its CPU time that Ruby counts as
# the collector's.
def cpu_seconds = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

def litter
  kept = Array.new(100_000) { "kept" * 2 }
  60.times { 50_000.times { |index| kept[index] = [index] } and GC.start }
end

def rest = sleep

Thread.new { rest }
start, collecting = cpu_seconds, GC.total_time
litter
puts (GC.total_time - collecting) / 1e9 / (cpu_seconds - start)
