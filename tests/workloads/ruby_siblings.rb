# Two blocks of one method take turns in one slot of the stack. Only the first makes a call, so
# under YJIT the second runs with the instruction pointer that the first has left there.
def count
  i = 0
  i += 1 while i < 2000
end

def pass = yield

def siblings
  pass { count; nil }
  pass { i = 0; i += 1 while i < 20_000 }
end

def used = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

finish = used + ARGV[0].to_f
100.times { siblings } while used < finish
