/* The USART, half duplex. Its 16-byte FIFOs bridge the time for which app_process() holds off the
 * interrupt, and its receiver time-out measures the silence between frames. */
#include "chip.h"

#define USART BOARD_USART_BASE
#define IRQ_WORD (BOARD_USART_IRQ / 32u)
#define IRQ_BIT BIT(BOARD_USART_IRQ % 32u)
#define ALTERNATE_FUNCTION_USART 7u
#define QUEUE_LENGTH 128u

#define FORMAT                                                                                               \
    (PORT_SERIAL_PARITY == 'N'                                                                               \
         ? 0u                                                                                                \
         : USART_CR1_M0 | USART_CR1_PCE | (PORT_SERIAL_PARITY == 'O' ? USART_CR1_PS : 0u))
#define LISTENING                                                                                            \
    (FORMAT | USART_CR1_FIFOEN | USART_CR1_UE | USART_CR1_TE | USART_CR1_RE | USART_CR1_RXNEIE_RXFNEIE |     \
     USART_CR1_RTOIE)
/* Deaf meanwhile, since an RS-485 receiver may echo what is sent. */
#define TALKING (LISTENING & ~USART_CR1_RE)
/* 3.5 characters, and 1.75 ms above 19,200 baud, as Modbus over Serial Line has it. */
#define SILENCE_BITS (PORT_BAUD > 19200u ? PORT_BAUD * 7u / 4000u : 39u)

static volatile uint16_t queue[QUEUE_LENGTH];
static volatile uint32_t queued, taken;
static const uint8_t *volatile unsent;
static volatile uint32_t unsent_count;
static volatile bool sending, held;

void serial_start(void) {
    chip_enable_clock(&BOARD_USART_ENABLE_REGISTER, BOARD_USART_ENABLE_BIT);
    pin_configure(BOARD_RS485_PIN, PIN_OUTPUT, PIN_NO_PULL, 0);
    USART_CR1(USART) = 0;
    USART_BRR(USART) = (APB_HZ + PORT_BAUD / 2u) / PORT_BAUD;
    USART_RTOR(USART) = SILENCE_BITS;
    USART_CR2(USART) = USART_CR2_RTOEN;
    USART_CR1(USART) = LISTENING & ~USART_CR1_UE; /* the format can be set only while it is off */
    USART_CR1(USART) = LISTENING;
    pin_configure(BOARD_TX_PIN, PIN_ALTERNATE, PIN_NO_PULL, ALTERNATE_FUNCTION_USART);
    pin_configure(BOARD_RX_PIN, PIN_ALTERNATE, PIN_PULL_UP, ALTERNATE_FUNCTION_USART);
    NVIC_IPR(BOARD_USART_IRQ / 4u) = (uint32_t)PRIORITY_SERIAL << 8u * (BOARD_USART_IRQ % 4u);
    NVIC_ISER(IRQ_WORD) = IRQ_BIT;
}

static void enqueue(uint16_t item) {
    queue[queued % QUEUE_LENGTH] = item;
    queued++;
}

static void receive(void) {
    while (queued - taken < QUEUE_LENGTH) {
        uint32_t status = USART_ISR(USART);
        /* Silence comes first: any bytes that wait beside it arrived after it. */
        if (status & USART_ISR_RTOF) {
            USART_ICR(USART) = USART_ICR_RTOCF;
            enqueue(PORT_SERIAL_SILENCE);
        } else if (status & (USART_ISR_PE | USART_ISR_FE | USART_ISR_ORE)) {
            if (status & USART_ISR_RXNE_RXFNE)
                (void)USART_RDR(USART);
            USART_ICR(USART) = USART_ICR_PECF | USART_ICR_FECF | USART_ICR_ORECF;
            enqueue(PORT_SERIAL_DAMAGE);
        } else if (status & USART_ISR_RXNE_RXFNE) {
            enqueue(USART_RDR(USART) & 0xFFu);
        } else {
            return;
        }
    }
    /* The interrupt stays off until the queue is read, so no flood can starve the main loop. */
    NVIC_ICER(IRQ_WORD) = IRQ_BIT;
    held = true;
}

static void transmit(void) {
    if (unsent_count) {
        while (unsent_count && (USART_ISR(USART) & USART_ISR_TXE_TXFNF)) {
            USART_TDR(USART) = *unsent++;
            unsent_count--;
        }
        if (!unsent_count)
            USART_CR1(USART) = TALKING | USART_CR1_TCIE;
    } else if (USART_ISR(USART) & USART_ISR_TC) {
        pin_write(BOARD_RS485_PIN, false);
        USART_CR1(USART) = LISTENING;
        sending = false;
    }
}

void serial_interrupt(void) {
    if (sending)
        transmit();
    receive();
}

int32_t port_serial_read(void) {
    if (taken == queued) {
        if (held) {
            held = false;
            NVIC_ISER(IRQ_WORD) = IRQ_BIT;
            chip_barrier();
        }
        if (taken == queued)
            return PORT_SERIAL_EMPTY;
    }
    int32_t item = queue[taken % QUEUE_LENGTH];
    taken++;
    return item;
}

void port_serial_send(const uint8_t *bytes, uint32_t count) {
    NVIC_ICER(IRQ_WORD) = IRQ_BIT;
    chip_barrier();
    unsent = bytes;
    unsent_count = count;
    sending = true;
    pin_write(BOARD_RS485_PIN, true);
    USART_CR1(USART) = TALKING | USART_CR1_TXEIE_TXFNFIE;
    NVIC_ISER(IRQ_WORD) = IRQ_BIT;
}

bool port_serial_sending(void) {
    return sending;
}
