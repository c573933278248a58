# Spins for ever under 30 frames, each of another method.
(1...29).each { |level| eval("class Level#{level}; def self.run = 1 + Level#{level + 1}.run; end") }

class Level29
  def self.run
    sum = 0
    sum = (sum + 1) % 7 while true
  end
end

Level1.run
