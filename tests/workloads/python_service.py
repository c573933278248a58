"""A Flask service on a loopback port, which it prints."""

import hashlib
import logging
import re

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


logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = make_server("127.0.0.1", 0, app)
print(server.port, flush=True)
server.serve_forever()
