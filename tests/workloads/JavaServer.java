// JavaServer REQUESTS: the JDK's HTTP server on a pool of threads, and four clients, on loopback.
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URL;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import java.util.zip.GZIPOutputStream;

public class JavaServer {
    static void handle(HttpExchange exchange) throws IOException {
        Map<String, String> rows = new TreeMap<>();
        for (int i = 0; i < 100; i++)
            rows.put(String.format("%05d", i * 7919 % 1000), exchange.getRequestURI().toString());
        exchange.sendResponseHeaders(200, 0);
        try (OutputStream body = new GZIPOutputStream(exchange.getResponseBody())) {
            body.write(rows.toString().replaceAll("[0-4]+", "#").getBytes());
        }
    }

    static void fetch(URL url, int count) {
        for (int i = 0; i < count; i++) {
            try (InputStream body = url.openConnection(Proxy.NO_PROXY).getInputStream()) {
                while (body.read() >= 0) {}
            } catch (IOException error) {
                error.printStackTrace();
                System.exit(1);
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server =
            HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
        server.createContext("/", JavaServer::handle);
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.start();
        URL url = java.net.URI.create("http://127.0.0.1:" + server.getAddress().getPort()).toURL();
        Thread[] clients = new Thread[4];
        for (int i = 0; i < clients.length; i++) {
            clients[i] = new Thread(() -> fetch(url, Integer.parseInt(arguments[0]) / 4));
            clients[i].start();
        }
        for (Thread client : clients)
            client.join();
        System.exit(0);
    }
}
