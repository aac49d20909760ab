// The STM32H750's peripherals, as far as the firmware uses them, and the bench around the chip. Renode compiles
// this file when it starts. The core, NVIC, MPU, SysTick, cycle counter and watchdog are Renode's own.
//
// These stand-ins share the port's reading of the reference manual: they prove its logic, not its drivers. Where
// real hardware would silently do nothing, they log an error.
using System;
using System.Collections.Generic;
using System.IO;
using System.Net;
using System.Net.Sockets;
using System.Threading;
using Antmicro.Renode.Core;
using Antmicro.Renode.Logging;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.Timers;
using Antmicro.Renode.Time;

namespace Antmicro.Renode.Peripherals.Stm32h750
{
    // Registers that read back what was written.
    public class Plain : IDoubleWordPeripheral, IKnownSize
    {
        public Plain(IMachine machine) { this.machine = machine; }
        public virtual long Size => 0x400;
        public virtual uint ReadDoubleWord(long offset) => this[offset];
        public virtual void WriteDoubleWord(long offset, uint value) { this[offset] = value; }
        public virtual void Reset() { Array.Clear(words, 0, words.Length); }
        internal uint this[long offset] { get => words[offset / 4]; set => words[offset / 4] = value; }
        internal uint Field(long offset, int position, int bits = 1) => this[offset] >> position & (1u << bits) - 1;

        protected double Now()
        {
            if(machine.SystemBus.TryGetCurrentCPU(out var cpu)) cpu.SyncTime();
            return machine.ElapsedVirtualTime.TimeElapsed.TotalSeconds;
        }

        protected bool Demand(bool met, string complaint)
        {
            if(!met) this.Log(LogLevel.Error, complaint);
            return met;
        }

        protected readonly IMachine machine;
        private readonly uint[] words = new uint[0xC00];
    }

    public class Pwr : Plain
    {
        public Pwr(IMachine machine) : base(machine) { }
        public override uint ReadDoubleWord(long at) => this[at] | (at == CSR1 || at == D3CR ? Ready : 0);
        private const uint CSR1 = 0x04, D3CR = 0x18, Ready = 1 << 13;
    }

    public class Dbgmcu : Plain
    {
        public Dbgmcu(IMachine machine) : base(machine) { }
        public override uint ReadDoubleWord(long at) => at == 0 ? 0x20036450u : 0; // revision V
    }

    public class Rcc : Plain
    {
        public Rcc(IMachine machine) : base(machine) { }
        public uint CrystalHz { get; set; } // 0 is a dead crystal

        // The bench announces its own resets. Any other is the firmware's: asked for, or the watchdog's.
        public void Announce(bool power) { announced = power ? PowerFlags : PinFlag; }

        public void WatchForSoftwareReset(IRQControllers.NVIC nvic)
        {
            const long AIRCR = 0xD0C;
            machine.SystemBus.SetHookBeforePeripheralWrite<uint>(nvic, (value, at) =>
            {
                if(at == AIRCR && (value & 1 << 2) != 0) announced = PinFlag | SoftwareFlag;
                return value;
            });
        }

        public override void Reset()
        {
            var flags = this[RSR];
            base.Reset();
            this[RSR] = announced == PowerFlags ? PowerFlags : flags | (announced ?? PinFlag | WatchdogFlag);
            announced = null;
        }

        public override uint ReadDoubleWord(long at)
        {
            if(at == CFGR) return this[at] & 7 | (this[at] & 7) << 3;
            if(at != CR) return this[at];
            var on = this[CR] & (1u << 24 | 1u << 26 | (CrystalHz > 0 ? 1u << 16 : 0));
            return this[CR] & ~(1u << 17 | 1u << 25 | 1u << 27) | on << 1;
        }

        public override void WriteDoubleWord(long at, uint value)
        {
            if(at != RSR) this[at] = value;
            else if((value & 1 << 16) != 0) this[RSR] = 0;
        }

        // Of every APB bus, on the assumption that AHB and APB each halve the clock.
        internal double ApbHz()
        {
            Demand(this[CFGR] == 3 && this[0x18] == 0x48 && this[0x1C] == 0x440, "the bus clocks are not set up");
            var source = Field(0x28, 0, 2) == 2 ? CrystalHz : 64e6;
            return source / Field(0x28, 4, 6) * (Field(0x30, 0, 9) + 1) / (Field(0x30, 9, 7) + 1) / 4;
        }

        internal const uint AHB1ENR = 0xD8, AHB4ENR = 0xE0, APB1LENR = 0xE8, APB2ENR = 0xF0;
        private const uint CR = 0x00, CFGR = 0x10, RSR = 0xD0;
        private const uint PinFlag = 1 << 22, PowerFlags = 7 << 21, SoftwareFlag = 1 << 24, WatchdogFlag = 1 << 26;
        private uint? announced;
    }

    // All eleven ports. Pins are numbered 16 * port + number.
    public class Pins : Plain
    {
        public Pins(IMachine machine, Rcc rcc) : base(machine) { this.rcc = rcc; Reset(); }
        public override long Size => 11 * 0x400;
        public string LogPath { get; set; }
        public void Drive(int pin, bool high) { driven[pin] = high; }
        public void Release(int pin) { driven.Remove(pin); }

        public override void Reset()
        {
            base.Reset();
            for(var port = 0; port < 11; port++) this[port * 0x400 + MODER] = uint.MaxValue;
            for(var pin = 0; pin < shown.Length; pin++) Show(pin);
        }

        public override uint ReadDoubleWord(long at)
        {
            if(at % 0x400 != IDR) return this[at];
            var levels = 0u;
            for(var number = 0; number < 16; number++)
            {
                var pin = (int)(at / 0x400 * 16 + number);
                var high = driven.TryGetValue(pin, out var level) ? level : Field(at - IDR + PUPDR, 2 * number, 2) == 1;
                if(high && Mode(pin) != Analog) levels |= 1u << number;
            }
            return levels;
        }

        public override void WriteDoubleWord(long at, uint value)
        {
            var port = (int)(at / 0x400);
            if(!Demand(rcc.Field(Rcc.AHB4ENR, port) == 1, "a GPIO port has no clock")) return;
            if(at % 0x400 == BSRR) this[at - BSRR + ODR] = this[at - BSRR + ODR] & ~(value >> 16) | value & 0xFFFF;
            else this[at] = value;
            for(var pin = 16 * port; pin < 16 * port + 16; pin++) Show(pin);
        }

        internal uint Mode(int pin) => Field(pin / 16 * 0x400 + MODER, pin % 16 * 2, 2);
        internal uint Function(int pin) => Field(pin / 16 * 0x400 + AFRL + pin % 16 / 8 * 4, pin % 8 * 4, 4);
        internal bool IsHigh(int pin) => shown[pin] == "high";
        internal event Action<int> Changing;

        internal void Note(string what, string state)
        {
            if(LogPath != null) File.AppendAllText(LogPath, FormattableString.Invariant($"{Now():F7} {what} {state}\n"));
        }

        private void Show(int pin)
        {
            var state = Mode(pin) != Output ? null : Field(pin / 16 * 0x400 + ODR, pin % 16) == 1 ? "high" : "low";
            if(state == shown[pin]) return;
            Changing?.Invoke(pin);
            shown[pin] = state;
            Note($"P{(char)('A' + pin / 16)}{pin % 16}", state ?? "floating");
        }

        private const uint MODER = 0x00, PUPDR = 0x0C, IDR = 0x10, ODR = 0x14, BSRR = 0x18, AFRL = 0x20;
        private const uint Output = 1, Analog = 3;
        private readonly string[] shown = new string[11 * 16];
        private readonly Dictionary<int, bool> driven = new Dictionary<int, bool>();
        private readonly Rcc rcc;
    }

    public class Tim6 : Plain
    {
        public Tim6(IMachine machine, Rcc rcc, Pins pins) : base(machine) { this.rcc = rcc; this.pins = pins; }

        public override void WriteDoubleWord(long at, uint value)
        {
            if(!Demand(rcc.Field(Rcc.APB1LENR, 4) == 1, "TIM6 has no clock")) return;
            this[at] = value & 0xFFFF;
            if(at != CR1 || (value & 1) == 0) return;
            Demand(Field(CR2, 4, 3) == 2, "TIM6 gives no trigger on update");
            rateHz = 2 * rcc.ApbHz() / (this[PSC] + 1) / (this[ARR] + 1);
            startedAt = Now();
            pins.Note("sampling", "started");
        }

        internal long Triggers() => Field(CR1, 0) == 1 ? (long)((Now() - startedAt) * rateHz) : 0;

        private const uint CR1 = 0x00, CR2 = 0x04, PSC = 0x28, ARR = 0x2C;
        private double startedAt, rateHz;
        private readonly Rcc rcc;
        private readonly Pins pins;
    }

    // ADC1 and what is wired to it: queued samples, and when they run out an idle circuit with a little noise.
    public class Adc : Plain
    {
        public Adc(IMachine machine, Rcc rcc, Pins pins) : base(machine) { this.rcc = rcc; this.pins = pins; }
        public int InjectPin { get; set; } = -1;
        public int InjectCounts { get; set; }
        public bool Dead { get; set; }
        public void Overrun() { this[ISR] |= OVR; }
        public void Unplug() { lock(signal) signal.Clear(); }

        // A file of little-endian int16, signed about mid-scale, with the channels interleaved.
        public void Play(string path)
        {
            var bytes = File.ReadAllBytes(path);
            lock(signal) for(var at = 0; at < bytes.Length; at += 2) signal.Enqueue(BitConverter.ToInt16(bytes, at));
        }

        public override void Reset() { base.Reset(); this[CR] = 1 << 29; calibrated = false; }

        public override void WriteDoubleWord(long at, uint value)
        {
            if(!Demand(rcc.Field(Rcc.AHB1ENR, 5) == 1 && rcc.Field(0, 26) == 1, "ADC1 has no clock")) return;
            if(at == ISR) { this[ISR] &= ~value; return; }
            if(at == CR && value >> 31 == 1) calibrated = Field(CR, 28, 2) == 1 && (value & 1 << 16) != 0;
            if(at == CR && (value & 1) != 0 && Demand(calibrated, "ADC1 is not calibrated")) this[ISR] |= 1;
            this[at] = at == CR ? value & ~(1u << 31) : value;
        }

        // The codes of one scan; none if the ADC would not answer the trigger with DMA requests.
        internal IEnumerable<ushort> Scan()
        {
            var listening = (this[CR] & 5) == 5 && Field(CFGR, 5, 7) == (1 << 5 | 13) && Field(CFGR, 0, 5) == 3;
            if(!listening || Dead || (this[ISR] & OVR) != 0) yield break;
            for(var rank = 1; rank <= Field(SQR1, 0, 4) + 1; rank++)
            {
                var channel = (int)Field(SQR1 + rank / 5 * 4, rank % 5 * 6, 5);
                int sample;
                lock(signal) sample = signal.Count > 0 ? signal.Dequeue() : noise.Next(-3, 4);
                if(InjectPin >= 0 && pins.IsHigh(InjectPin)) sample += InjectCounts;
                yield return Field(PCSEL, channel) == 1 ? (ushort)Math.Clamp(sample + 32768, 0, 65535) : (ushort)0;
            }
        }

        private const uint ISR = 0x00, CR = 0x08, CFGR = 0x0C, PCSEL = 0x1C, SQR1 = 0x30, OVR = 1 << 4;
        private bool calibrated;
        private readonly Queue<short> signal = new Queue<short>();
        private readonly Random noise = new Random(0);
        private readonly Rcc rcc;
        private readonly Pins pins;
    }

    // Stream 0 of DMA1. An emulator event for each sample would be slow, so it catches up when it is looked at.
    public class Dma : Plain
    {
        public Dma(IMachine machine, Rcc rcc, Pins pins, Tim6 timer, Adc adc, Plain mux) : base(machine)
        {
            (this.rcc, this.timer, this.adc, this.mux) = (rcc, timer, adc, mux);
            pins.Changing += pin => { if(pin == adc.InjectPin) CatchUp(); };
        }

        public override void Reset() { base.Reset(); served = 0; }
        public override uint ReadDoubleWord(long at) { CatchUp(); return this[at]; }

        public override void WriteDoubleWord(long at, uint value)
        {
            if(!Demand(rcc.Field(Rcc.AHB1ENR, 0) == 1, "DMA1 has no clock")) return;
            if(at == LIFCR) this[LISR] &= ~value; else this[at] = value;
            if(at != CR || (value & 1) == 0) return;
            length = this[NDTR];
            Demand((value & 0x7FC0) == 0x2D00, "DMA1 is not set for half-words into a ring");
            Demand(mux[0] == 9 && this[PAR] == 0x40022040, "DMA1 is not connected to ADC1");
            Demand(this[M0AR] >= 0x24000000, "DMA1 cannot reach the tightly coupled memories");
        }

        private void CatchUp()
        {
            if(Field(CR, 0) == 0) return;
            for(var due = timer.Triggers(); served < due; served++)
            {
                foreach(var code in adc.Scan())
                {
                    machine.SystemBus.WriteWord(this[M0AR] + 2 * (length - this[NDTR]), code);
                    if(--this[NDTR] == length / 2) this[LISR] |= HTIF;
                    if(this[NDTR] == 0) { this[LISR] |= TCIF; this[NDTR] = length; }
                }
            }
        }

        private const uint LISR = 0x00, LIFCR = 0x08, CR = 0x10, NDTR = 0x14, PAR = 0x18, M0AR = 0x1C;
        private const uint HTIF = 1 << 4, TCIF = 1 << 5;
        private uint length;
        private long served;
        private readonly Rcc rcc;
        private readonly Tim6 timer;
        private readonly Adc adc;
        private readonly Plain mux;
    }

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
