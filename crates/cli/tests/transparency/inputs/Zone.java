/** Chooses its own time zone, which works only if nothing has asked for one before. */
public class Zone {
    public static void main(String[] words) {
        System.setProperty("user.timezone", "Asia/Tokyo");
        System.out.println(java.util.TimeZone.getDefault().getID());
    }
}
