# Defines methods and blocks, runs each under a thread name that tells which it is, and drops it.
class Churn; end
def name_thread(name) = File.write("/proc/thread-self/comm", name)

(100...200).each do |number|
  work = "name_thread('n#{number}'); i = 0; i += 1 while i < 100_000; name_thread('idle')"
  if number.even?
    Churn.class_eval("def made_#{number}; #{work}; end", "file_#{number}")
    Churn.new.send("made_#{number}")
    Churn.remove_method("made_#{number}")
  else
    eval("-> { #{work} }", nil, "file_#{number}").call
  end
  GC.start
end
