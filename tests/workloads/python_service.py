"""A Flask service on a loopback port, which it prints.

With `timed`, /seconds gives the CPU time that some of its functions took since it was last asked.
"""

import hashlib
import logging
import re
import sys
import time
from collections import Counter

import flask
from werkzeug.serving import make_server

app = flask.Flask(__name__)
ORDERS = [{"id": number, "item": f"<item {number}>", "price": number * 1.25}
          for number in range(300)]
PAGE = app.jinja_env.from_string(
    "{% for o in orders %}<tr><td>{{ o.item|e }}<td>{{ '%.2f'|format(o.price) }}{% endfor %}")


@app.route("/page")
def show_page():
    return flask.render_template(PAGE, orders=ORDERS)


@app.route("/orders")
def list_orders():
    return flask.jsonify([order for order in ORDERS if re.search(r"\d+>", order["item"])])


@app.route("/login")
def log_in():
    return hashlib.pbkdf2_hmac("sha256", b"password", b"salt", 2000).hex()


def timed(function):
    def call(*arguments, **options):
        start = time.thread_time()
        result = function(*arguments, **options)
        seconds[function.__qualname__] += time.thread_time() - start
        return result

    return call


def take_seconds():
    taken = dict(seconds)
    seconds.clear()
    return taken


if sys.argv[1:] == ["timed"]:
    seconds = Counter()
    app.view_functions = {name: timed(view) for name, view in app.view_functions.items()}
    app.wsgi_app = timed(app.wsgi_app)
    flask.render_template, flask.jsonify = timed(flask.render_template), timed(flask.jsonify)
    app.route("/seconds")(take_seconds)
logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = make_server("127.0.0.1", 0, app)
print(server.port, flush=True)
server.serve_forever()
