# A Sinatra service. A request to /stackprof/start or /stackprof/stop runs that profiler.
require "json"
require "sinatra/base"
require "stackprof"

class Shop < Sinatra::Base
  PAGE = "<% items.each do |item| %><td><%= Rack::Utils.escape_html(item[:name]) %><% end %>".freeze

  def items = Array.new(3000) { |i| { name: "thing <#{i}>".gsub(/\s+/, "-"), price: i * 37 % 101 } }

  def sorted(items) = items.sort_by { |item| [item[:price], item[:name]] }

  def copied(items) = JSON.parse(JSON.generate(items), symbolize_names: true)

  def page = erb(PAGE, locals: { items: copied(sorted(items)) })

  get("/") { page }

  get("/stackprof/start") { StackProf.start(mode: :cpu, interval: 1000, raw: true).to_s }

  # As folded stacks.
  get "/stackprof/stop" do
    StackProf.stop
    results, lines = StackProf.results, []
    raw = results[:raw]
    while (depth = raw.shift)
      lines << "#{raw.shift(depth).map { |id| results[:frames][id][:name] }.join(";")} #{raw.shift}\n"
    end
    lines.join
  end
end

run Shop
