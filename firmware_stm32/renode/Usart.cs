// The serial port.
namespace Antmicro.Renode.Peripherals.Stm32h750
{
    using System;
    using System.Collections.Generic;
    using System.IO;
    using System.Net;
    using System.Net.Sockets;
    using System.Threading;
    using Antmicro.Renode.Core;
    using Antmicro.Renode.Peripherals.Timers;
    using Antmicro.Renode.Time;

    // A USART with its 16-byte receive FIFO. The wire is a socket on the loopback interface, whose bytes arrive
    // at the baud rate in emulated time. (Renode's own socket terminal listens on every interface.)
    public class Usart : Plain
    {
        public Usart(IMachine machine, Rcc rcc, Pins pins, int txPin, int rxPin, uint enableRegister, int enableBit) : base(machine)
        {
            wired = () => rcc.Field(enableRegister, enableBit) == 1 && pins.Mode(txPin) == 2 && pins.Function(txPin) == 7 && pins.Mode(rxPin) == 2 && pins.Function(rxPin) == 7;
            this.rcc = rcc;
            clock = new LimitTimer(machine.ClockSource, 1000000, this, "wire", 1000, Direction.Ascending, true, eventEnabled: true);
            clock.LimitReached += OnWireClock;
        }

        public GPIO IRQ { get; } = new GPIO();
        public int Backlog { get { lock(wire) return wire.Count + flood.Count; } }
        public double Baud => rcc.ApbHz() / this[BRR];

        public int Listen()
        {
            var listener = new TcpListener(IPAddress.Loopback, 0);
            listener.Start();
            new Thread(() => { while(true) Serve(listener.AcceptSocket()); }) { IsBackground = true }.Start();
            return ((IPEndPoint)listener.LocalEndpoint).Port;
        }

        // A file of little-endian uint16: bytes, and 256 for a silence. They come as fast as they are read.
        public void Flood(string path)
        {
            var bytes = File.ReadAllBytes(path);
            for(var at = 0; at < bytes.Length; at += 2) flood.Enqueue(BitConverter.ToUInt16(bytes, at));
        }

        public override void Reset() { base.Reset(); fifo.Clear(); sent.Clear(); IRQ.Unset(); }

        public override uint ReadDoubleWord(long at)
        {
            if(at == ISR) return Status();
            if(at != RDR) return this[at];
            var value = fifo.Count > 0 ? fifo.Dequeue() : 0u;
            Update();
            return value;
        }

        public override void WriteDoubleWord(long at, uint value)
        {
            if(at == ICR) this[ISR] &= ~value;
            else if(at == TDR) sent.Add((byte)value);
            else this[at] = value;
            if(at == CR1 && sent.Count > 0 && Demand(wired(), "the USART is not connected to its pins"))
            {
                try { client?.Send(sent.ToArray()); } catch(Exception e) when (e is SocketException || e is ObjectDisposedException) { }
                sent.Clear();
            }
            Update();
        }

        private uint Status() => this[ISR] | TC | TXFNF | (fifo.Count > 0 ? RXFNE : 0);
        private bool Receiving => (this[CR1] & 5) == 5;

        private void Update()
        {
            if(flood.Count > 0 && Receiving && fifo.Count == 0 && (this[ISR] & RTOF) == 0)
            {
                var item = flood.Dequeue();
                if(item == 256) this[ISR] |= RTOF; else fifo.Enqueue((byte)item);
            }
            var status = Status();
            IRQ.Set((status & this[CR1] & (RXFNE | TC | TXFNF)) != 0 || (status & RTOF) != 0 && Field(CR1, 26) == 1);
        }

        // Ticks once a character while the wire is busy, and once a millisecond while it is not.
        private void OnWireClock()
        {
            int item;
            lock(wire) item = wire.Count > 0 ? wire.Dequeue() : -1;
            if(!Receiving || !wired()) return;
            var bits = 10 + Field(CR1, 12);
            if(item >= 0)
            {
                if(fifo.Count < (Field(CR1, 29) == 1 ? 16 : 1)) fifo.Enqueue((byte)item); else this[ISR] |= ORE;
                silentBits = 0;
            }
            else if(silentBits >= 0 && (silentBits += (int)bits) >= this[RTOR])
            {
                if(Field(CR2, 23) == 1) this[ISR] |= RTOF;
                silentBits = -1;
            }
            var period = silentBits < 0 ? 1000 : (ulong)(1e6 * bits / Baud);
            if(clock.Limit != period) clock.Limit = period;
            Update();
        }

        private void Serve(Socket socket)
        {
            using(client = socket)
            {
                socket.NoDelay = true;
                var buffer = new byte[4096];
                for(int count; (count = socket.Receive(buffer, 0, buffer.Length, SocketFlags.None, out _)) > 0;)
                    lock(wire) for(var i = 0; i < count; i++) wire.Enqueue(buffer[i]);
            }
        }

        private const uint CR1 = 0x00, CR2 = 0x04, BRR = 0x0C, RTOR = 0x14, ISR = 0x1C, ICR = 0x20, RDR = 0x24, TDR = 0x28;
        private const uint ORE = 1 << 3, RXFNE = 1 << 5, TC = 1 << 6, TXFNF = 1 << 7, RTOF = 1 << 11;
        private int silentBits = -1;
        private volatile Socket client;
        private readonly Queue<byte> wire = new Queue<byte>(), fifo = new Queue<byte>();
        private readonly Queue<ushort> flood = new Queue<ushort>();
        private readonly List<byte> sent = new List<byte>();
        private readonly Func<bool> wired;
        private readonly LimitTimer clock;
        private readonly Rcc rcc;
    }
}
